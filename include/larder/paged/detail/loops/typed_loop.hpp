#pragma once

// What a loop does with each of its parts, whether it runs now or in a chain.

#include <string>

#include <larder/paged/detail/loops/reduction.hpp>
#include <larder/paged/footprint.hpp>

namespace larder::detail {

template <class Policy>
decltype(auto) policy_of(const Policy& policy) {
  if constexpr (std::is_integral_v<Policy>) {
    return Kokkos::RangePolicy<>(0, static_cast<Kokkos::RangePolicy<>::member_type>(policy));
  } else {
    return policy;
  }
}

/// A loop whose functor has been held against its declarations. It keeps no copy of its arguments.
template <class Policy, class Functor, bool checked, class... Operands>
class TypedLoop {
 public:
  using Launch = Launcher<Policy>;
  using Tag = typename Policy::work_tag;
  using Unbound = Functor;
  using Bound = Body<Functor, Tag, Launch::rank, checked>;

  static_assert(
      (Kokkos::SpaceAccessibility<typename Policy::execution_space,
                                  typename Operands::view_type::memory_space>::accessible &&
       ...),
      "this policy's execution space cannot reach the memory space of a declared View");

  TypedLoop(const std::string& label, const Policy& policy, const Uses<Operands...>& used,
            const Functor& functor, bool is_ordered)
      : label_(label),
        policy_(policy),
        functor_(functor),
        declarations_(declarations_of<Launch::rank>(used.operands)),
        loop_{label,
              Launch::range_of(policy),
              declarations_,
              queue_of(policy.space()),
              Loop::Kind::plain,
              is_ordered,
              checked} {
    require_declared(loop_, functor, used.ignores_others);
  }

  const std::string& label() const { return label_; }
  const Policy& policy() const { return policy_; }
  const Functor& functor() const { return functor_; }
  const Loop& erased() const { return loop_; }

  /// Calls `go(policy, kernel)` for a part, whose kernel runs `wrap(body)`.
  template <class Wrap, class Go>
  void launch(const Part& part, const Wrap& wrap, const Go& go) const {
    Launch::template launch<is_left_loop<Launch::rank, Operands...>(Launch::is_left)>(
        policy_, part.range, wrap(Bound::bind(functor_, loop_, part)), go);
  }

 private:
  const std::string& label_;
  const Policy& policy_;
  const Functor& functor_;
  std::array<Declaration, paged_count<Operands...>> declarations_;
  Loop loop_;
};

template <bool checked, class Policy, class Functor, class... Operands>
TypedLoop<Policy, Functor, checked, Operands...> typed_loop(const std::string& label,
                                                            const Policy& policy,
                                                            const Uses<Operands...>& used,
                                                            const Functor& functor,
                                                            bool is_ordered) {
  return {label, policy, used, functor, is_ordered};
}

// Each of these three is called for every part, and is then told to deliver its results.

template <class Typed>
class ForEach {
 public:
  explicit ForEach(const Typed& loop) : loop_(loop) {}

  void operator()(const Part& part) const {
    loop_.launch(part, std::identity(), [&](const auto& policy, const auto& kernel) {
      Kokkos::parallel_for(loop_.label(), policy, kernel);
    });
  }
  void deliver() const {}

 private:
  const Typed& loop_;
};

template <class Typed, class... Results>
class ReductionToValues {
  using Launch = typename Typed::Launch;
  using Reducer = decltype(reducer_for<typename Typed::Tag>(
      std::declval<const typename Typed::Unbound&>(), std::declval<const Results&>()...));
  using Values = typename Reducer::value_type;

 public:
  explicit ReductionToValues(const Typed& loop, const Results&... results)
      : loop_(loop), reducer_(reducer_for<typename Typed::Tag>(loop.functor(), results...)) {
    reducer_.init(total_);
    reducer_.result = &partial_;
  }

  void operator()(const Part& part) {
    loop_.launch(
        part,
        [](const typename Typed::Bound& body) {
          return Unpacking<typename Typed::Bound, typename Launch::Argument, Values,
                           std::make_index_sequence<Launch::rank>,
                           std::index_sequence_for<Results...>>{body};
        },
        [&](const auto& policy, const auto& kernel) {
          Kokkos::parallel_reduce(loop_.label(), policy, kernel, reducer_);
        });
    reducer_.join(total_, partial_);
  }

  void deliver(Results&... results) {
    finish<false>(loop_.policy().space(), reducer_, &total_, 1);
    reducer_.deliver_each(total_, results...);
  }

 private:
  const Typed& loop_;
  Reducer reducer_;
  Values total_{};
  Values partial_{};
};

template <class Typed, class... Results>
class ReductionToArray;
template <class Typed, class Result>
class ReductionToArray<Typed, Result> {
  using Functor = typename Typed::Unbound;
  using Rule = FunctorRule<Functor, typename Typed::Tag, typename Functor::value_type>;
  using Element = std::remove_extent_t<typename Functor::value_type>;
  using OnHost = Kokkos::View<Element*, Kokkos::HostSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  static constexpr bool is_view = Kokkos::is_view_v<std::remove_cv_t<Result>>;

 public:
  ReductionToArray(const Typed& loop, [[maybe_unused]] const Result& result)
      : loop_(loop),
        count_(static_cast<unsigned>(loop.functor().value_count)),
        rule_(loop.functor(), count_),
        values_(std::make_unique<Element[]>(2 * std::size_t{count_})) {
    if constexpr (is_view) {
      if (result.size() < count_ || !result.span_is_contiguous())
        throw UsageError("the result of the loop '" + loop.label() +
                         "' needs value_count elements without gaps");
    }
    rule_.init(values_.get());
  }

  void operator()(const Part& part) const {
    const OnHost partial(values_.get() + count_, count_);
    loop_.launch(
        part, std::identity(), [&]<class Kernel>(const auto& policy, const Kernel& kernel) {
          Kokkos::parallel_reduce(loop_.label(), policy,
                                  ArrayReduction<Kernel, Rule>{kernel, rule_, count_}, partial);
          policy.space().fence("larder::paged::parallel_reduce");
        });
    rule_.join(values_.get(), partial.data());
  }

  void deliver(Result& result) const {
    finish<true>(loop_.policy().space(), rule_, values_.get(), count_);
    if constexpr (is_view) {
      Kokkos::deep_copy(
          Kokkos::View<Element*, typename Result::memory_space>(result.data(), count_),
          OnHost(values_.get(), count_));
    } else {
      std::copy_n(values_.get(), count_, result);
    }
  }

 private:
  const Typed& loop_;
  unsigned count_;
  Rule rule_;
  std::unique_ptr<Element[]> values_;  ///< The totals, and then a part's.
};

template <class Functor>
concept reduces_to_an_array = std::is_array_v<typename Functor::value_type>;

template <class Typed, class... Results>
using WorkOf = std::conditional_t<
    sizeof...(Results) == 0, ForEach<Typed>,
    std::conditional_t<reduces_to_an_array<typename Typed::Unbound>,
                       ReductionToArray<Typed, Results...>, ReductionToValues<Typed, Results...>>>;

template <class Typed, class... Results>
void run_now(const Typed& loop, Results&... results) {
  WorkOf<Typed, Results...> work(loop, results...);
  run_loop(loop.erased(), std::ref(work));
  work.deliver(results...);
}

}  // namespace larder::detail
