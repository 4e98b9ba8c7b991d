#pragma once

#include <string>

#include <larder/paged/detail/loops/reduction.hpp>
#include <larder/paged/footprint.hpp>

namespace larder {

namespace detail {

template <class Policy>
decltype(auto) policy_of(const Policy& policy) {
  if constexpr (std::is_integral_v<Policy>) {
    return Kokkos::RangePolicy<>(0, static_cast<Kokkos::RangePolicy<>::member_type>(policy));
  } else {
    return policy;
  }
}

/// A loop whose functor has been held against its declarations.
template <class Policy, class Functor, bool checked, class... Operands>
class TypedLoop {
 public:
  using Launch = Launcher<Policy>;
  using Tag = typename Policy::work_tag;
  using Bound = Body<Functor, Tag, Launch::rank, checked>;

  static_assert(
      (Kokkos::SpaceAccessibility<typename Policy::execution_space,
                                  typename Operands::view_type::memory_space>::accessible &&
       ...),
      "this policy's execution space cannot reach the memory space of a PagedView");

  TypedLoop(const std::string& label, const Policy& policy, const Uses<Operands...>& used,
            const Functor& functor, bool is_ordered)
      : policy_(policy),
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

  /// Calls `go(policy, kernel)` for each part, whose kernel runs `wrap(body, range)`.
  template <class Wrap, class Go>
  void run(const Wrap& wrap, const Go& go) const {
    const auto launch = [&](const Part& part) {
      Launch::template launch<is_left_loop<Launch::rank, Operands...>(Launch::is_left)>(
          policy_, part.range, wrap(Bound::bind(functor_, loop_, part), part.range), go);
    };
    run_loop(loop_, std::ref(launch));
  }

 private:
  const Policy& policy_;
  const Functor& functor_;
  std::array<Declaration, sizeof...(Operands)> declarations_;
  Loop loop_;
};

struct AsItIs {
  template <class Bound>
  const Bound& operator()(const Bound& body, const Section& /*range*/) const {
    return body;
  }
};

template <bool checked, class Policy, class Functor, class... Operands>
TypedLoop<Policy, Functor, checked, Operands...> typed_loop(const std::string& label,
                                                            const Policy& policy,
                                                            const Uses<Operands...>& used,
                                                            const Functor& functor,
                                                            bool is_ordered) {
  return {label, policy, used, functor, is_ordered};
}

template <class Typed, class Exec, class Functor, class... Results>
void reduce_to_values(const std::string& label, const Typed& loop, const Exec& exec,
                      const Functor& functor, Results&... results) {
  using Launch = typename Typed::Launch;
  auto reducer = reducer_for<typename Typed::Tag>(functor, results...);
  typename decltype(reducer)::value_type total;
  typename decltype(reducer)::value_type partial;
  reducer.init(total);
  reducer.result = &partial;
  loop.run(
      [](const typename Typed::Bound& body, const Section& /*range*/) {
        return Unpacking<typename Typed::Bound, typename Launch::Argument, decltype(total),
                         std::make_index_sequence<Launch::rank>,
                         std::index_sequence_for<Results...>>{body};
      },
      [&](const auto& policy, const auto& kernel) {
        Kokkos::parallel_reduce(label, policy, kernel, reducer);
        reducer.join(total, partial);
      });
  finish<false>(exec, reducer, &total, 1);
  reducer.deliver_each(total, results...);
}

template <class Typed, class Exec, class Functor, class Result>
void reduce_to_array(const std::string& label, const Typed& loop, const Exec& exec,
                     const Functor& functor, Result& result) {
  using Rule = FunctorRule<Functor, typename Typed::Tag, typename Functor::value_type>;
  using Element = std::remove_extent_t<typename Functor::value_type>;
  using OnHost = Kokkos::View<Element*, Kokkos::HostSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  const auto count = static_cast<unsigned>(functor.value_count);
  if constexpr (Kokkos::is_view_v<std::remove_cv_t<Result>>) {
    if (result.size() < count || !result.span_is_contiguous())
      throw UsageError("the result of the loop '" + label +
                       "' needs value_count elements without gaps");
  }
  const Rule rule(functor, count);
  const auto values = std::make_unique<Element[]>(2 * std::size_t{count});
  const OnHost total(values.get(), count);
  const OnHost partial(values.get() + count, count);
  rule.init(total.data());
  loop.run(AsItIs(), [&]<class Kernel>(const auto& policy, const Kernel& kernel) {
    Kokkos::parallel_reduce(label, policy, ArrayReduction<Kernel, Rule>{kernel, rule, count},
                            partial);
    policy.space().fence("larder::paged::parallel_reduce");
    rule.join(total.data(), partial.data());
  });
  finish<true>(exec, rule, total.data(), count);
  if constexpr (Kokkos::is_view_v<std::remove_cv_t<Result>>) {
    Kokkos::deep_copy(Kokkos::View<Element*, typename Result::memory_space>(result.data(), count),
                      total);
  } else {
    std::copy_n(total.data(), count, result);
  }
}

template <class Functor>
concept reduces_to_an_array = std::is_array_v<typename Functor::value_type>;

}  // namespace detail

/// The policy whose iterations are the elements of a box, such as `view.box()` or `mpi::owned`.
template <std::size_t rank, class Exec = Kokkos::DefaultExecutionSpace>
auto policy_over(const Box<rank>& box, const Exec& exec = Exec()) {
  using Wide = Kokkos::IndexType<std::int64_t>;
  Kokkos::Array<std::int64_t, rank> begin;
  Kokkos::Array<std::int64_t, rank> end;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    begin[axis] = static_cast<std::int64_t>(box.begin[axis]);
    end[axis] = begin[axis] + static_cast<std::int64_t>(box.extent(axis));
  }
  if constexpr (rank == 1) {
    return Kokkos::RangePolicy<Exec, Wide>(exec, begin[0], end[0]);
  } else {
    return Kokkos::MDRangePolicy<Exec, Kokkos::Rank<rank>, Wide>(exec, begin, end);
  }
}

/// `Kokkos::parallel_for`, for a functor that indexes paged Views with the indices of the whole
/// array. `used` names each of them, and what an iteration touches of it.
///
/// The policy is a `RangePolicy`, an `MDRangePolicy`, a count, or a `TeamPolicy` whose league rank
/// is the loop's index. Where the Views fit their caches it is one launch on the policy's instance,
/// and may return before it is done. Otherwise the range runs in parts, and it returns after them.
///
/// Throws `UsageError`, before anything runs, for declarations that cannot be right or that differ
/// from the Views in the functor. Throws `PagingError` if a cache is too small for one iteration,
/// or a load or store fails; some iterations may then have run, and earlier loops' writes are kept.
template <class Policy, class Functor, class... Operands, bool checked = detail::checks_footprints>
void parallel_for(const std::string& label, const Policy& policy, const Uses<Operands...>& used,
                  const Functor& functor) {
  const auto& whole = detail::policy_of(policy);
  detail::typed_loop<checked>(label, whole, used, functor, false)
      .run(detail::AsItIs(), [&](const auto& part, const auto& kernel) {
        Kokkos::parallel_for(label, part, kernel);
      });
}

/// `Kokkos::parallel_reduce` in the same way. The results are variables, Views or reducers, or the
/// array of a functor with a `value_count`. They are there when it returns, and are left as they
/// were if it throws.
template <class Policy, class Functor, class... Operands, class... Results,
          bool checked = detail::checks_footprints>
  requires(sizeof...(Results) > 0)
void parallel_reduce(const std::string& label, const Policy& policy, const Uses<Operands...>& used,
                     const Functor& functor, Results&&... results) {
  const auto& whole = detail::policy_of(policy);
  const auto loop = detail::typed_loop<checked>(label, whole, used, functor, true);
  if constexpr (detail::reduces_to_an_array<Functor>) {
    detail::reduce_to_array(label, loop, whole.space(), functor, results...);
  } else {
    detail::reduce_to_values(label, loop, whole.space(), functor, results...);
  }
}

/// `Kokkos::parallel_scan` in the same way, over a `RangePolicy` or a count. `total` is a variable
/// or a View, and may be left out.
template <class Policy, class Functor, class... Operands, class Total,
          bool checked = detail::checks_footprints>
void parallel_scan(const std::string& label, const Policy& policy, const Uses<Operands...>& used,
                   const Functor& functor, Total&& total) {
  const auto& whole = detail::policy_of(policy);
  const auto loop = detail::typed_loop<checked>(label, whole, used, functor, true);
  using Typed = decltype(loop);
  using Index = typename Typed::Launch::Argument;
  static_assert(Typed::Launch::rank == 1 && std::is_integral_v<Index>,
                "as in Kokkos, a scan takes a RangePolicy or a count");
  const auto rule = detail::rule_for<typename Typed::Tag, true>(functor, total);
  using Rule = std::remove_const_t<decltype(rule)>;
  typename Rule::value_type sum;
  rule.init(sum);
  loop.run(
      [&](const typename Typed::Bound& body, const Section& range) {
        return detail::Scanning<typename Typed::Bound, Rule, Index>{
            body, rule, sum, static_cast<Index>(range.begin[0])};
      },
      [&](const auto& part, const auto& kernel) {
        Kokkos::parallel_scan(label, part, kernel, sum);
      });
  detail::deliver(total, sum);
}

template <class Policy, class Functor, class... Operands, bool checked = detail::checks_footprints>
void parallel_scan(const std::string& label, const Policy& policy, const Uses<Operands...>& used,
                   const Functor& functor) {
  using Tag = typename std::remove_cvref_t<decltype(detail::policy_of(policy))>::work_tag;
  typename decltype(detail::scanned_type<Tag, Functor>())::type total;
  larder::parallel_scan(label, policy, used, functor, total);
}

/// The same three without a label.
template <class Policy, class Functor, class... Operands, bool checked = detail::checks_footprints>
void parallel_for(const Policy& policy, const Uses<Operands...>& used, const Functor& functor) {
  larder::parallel_for("larder::parallel_for", policy, used, functor);
}

template <class Policy, class Functor, class... Operands, class... Results,
          bool checked = detail::checks_footprints>
void parallel_reduce(const Policy& policy, const Uses<Operands...>& used, const Functor& functor,
                     Results&&... results) {
  larder::parallel_reduce("larder::parallel_reduce", policy, used, functor, results...);
}

template <class Policy, class Functor, class... Operands, class... Total,
          bool checked = detail::checks_footprints>
void parallel_scan(const Policy& policy, const Uses<Operands...>& used, const Functor& functor,
                   Total&&... total) {
  larder::parallel_scan("larder::parallel_scan", policy, used, functor, total...);
}

}  // namespace larder
