#pragma once

// A reduction in parts. Each part reduces on its own, and the host joins them in order. A rule has
// a `value_type`, and knows how to `init` and `join` one.

#include <vector>

#include <larder/paged/detail/loops/launch.hpp>
#include <larder/spaces/spaces.hpp>

namespace larder::detail {

template <class Functor, class Tag, class Value>
concept has_tagged_join = requires(const Functor& f, Value value) { f.join(Tag(), value, value); };
template <class Functor, class Value>
concept has_join = requires(const Functor& f, Value value) { f.join(value, value); };
template <class Functor, class Tag, class Value>
concept has_tagged_init = requires(const Functor& f, Value value) { f.init(Tag(), value); };
template <class Functor, class Value>
concept has_init = requires(const Functor& f, Value value) { f.init(value); };
template <class Functor, class Tag, class Value>
concept has_tagged_final = requires(const Functor& f, Value value) { f.final(Tag(), value); };
template <class Functor, class Value>
concept has_final = requires(const Functor& f, Value value) { f.final(value); };

struct NoFunctor {};

/// The functor's own `init`, `join` and `final` where it has them, and otherwise a sum. A `Value`
/// that is an array has `count` elements.
template <class Functor, class Tag, class Value>
class FunctorRule {
  static constexpr bool is_array = std::is_array_v<Value>;
  using Element = std::remove_extent_t<Value>;

 public:
  using value_type = Value;
  using Reference = std::conditional_t<is_array, Element*, Element&>;
  using ConstReference = std::conditional_t<is_array, const Element*, const Element&>;
  static constexpr bool has_last_step =
      has_tagged_final<Functor, Tag, Reference> || has_final<Functor, Reference>;

  explicit FunctorRule(const Functor& functor, std::size_t count = 1)
      : functor_(keep(functor)), count_(count) {}

  KOKKOS_FUNCTION void init(Reference value) const {
    if constexpr (has_tagged_init<Functor, Tag, Reference>) {
      functor_.init(Tag(), value);
    } else if constexpr (has_init<Functor, Reference>) {
      functor_.init(value);
    } else if constexpr (is_array) {
      for (std::size_t i = 0; i < count_; ++i) value[i] = Element();
    } else {
      value = Element();
    }
  }

  KOKKOS_FUNCTION void join(Reference value, ConstReference more) const {
    if constexpr (has_tagged_join<Functor, Tag, Reference>) {
      functor_.join(Tag(), value, more);
    } else if constexpr (has_join<Functor, Reference>) {
      functor_.join(value, more);
    } else if constexpr (is_array) {
      for (std::size_t i = 0; i < count_; ++i) value[i] += more[i];
    } else {
      value += more;
    }
  }

  KOKKOS_FUNCTION void last_step([[maybe_unused]] Reference value) const {
    if constexpr (has_tagged_final<Functor, Tag, Reference>) {
      functor_.final(Tag(), value);
    } else if constexpr (has_last_step) {
      functor_.final(value);
    }
  }

 private:
  static constexpr bool is_needed =
      has_last_step || has_tagged_join<Functor, Tag, Reference> || has_join<Functor, Reference> ||
      has_tagged_init<Functor, Tag, Reference> || has_init<Functor, Reference>;
  using Kept = std::conditional_t<is_needed, Functor, NoFunctor>;

  static Kept keep([[maybe_unused]] const Functor& functor) {
    if constexpr (is_needed) {
      return unbound_copy(functor);
    } else {
      return {};
    }
  }

  Kept functor_;
  std::size_t count_;
};

/// The rule of one of a loop's results. With several results, Kokkos asks the functor for none.
template <class Tag, bool is_alone, class Functor, class Result>
auto rule_for([[maybe_unused]] const Functor& functor, [[maybe_unused]] const Result& result) {
  if constexpr (Kokkos::is_reducer_v<Result>) {
    return FunctorRule<Result, void, typename Result::value_type>(result);
  } else if constexpr (Kokkos::is_view_v<Result>) {
    return rule_for<Tag, is_alone>(functor, typename Result::non_const_value_type());
  } else if constexpr (is_alone) {
    return FunctorRule<Functor, Tag, Result>(functor);
  } else {
    return FunctorRule<NoFunctor, void, Result>({});
  }
}

template <class Result, class Value>
void deliver(Result& result, const Value& value) {
  using Plain = std::remove_cv_t<Result>;
  if constexpr (Kokkos::is_reducer_v<Plain>) {
    const auto view = result.view();
    deliver(view, value);
  } else if constexpr (!Kokkos::is_view_v<Plain>) {
    result = value;
  } else if constexpr (std::is_same_v<typename Plain::memory_space, Kokkos::HostSpace>) {
    result() = value;
  } else {
    Kokkos::deep_copy(result, value);
  }
}

template <std::size_t place, class T>
struct Item {
  T item;
};
template <class Places, class... T>
struct Items;
template <std::size_t... place, class... T>
struct Items<std::index_sequence<place...>, T...> : Item<place, T>... {};

template <std::size_t place, class T>
KOKKOS_FORCEINLINE_FUNCTION T& item(Item<place, T>& of) {
  return of.item;
}
template <std::size_t place, class T>
KOKKOS_FORCEINLINE_FUNCTION const T& item(const Item<place, T>& of) {
  return of.item;
}

/// The rules of all of a loop's results, as one Kokkos reducer into a variable of the host.
template <class Places, class... Rule>
struct JointReducer;
template <std::size_t... place, class... Rule>
struct JointReducer<std::index_sequence<place...>, Rule...> {
  using Places = std::index_sequence<place...>;
  using reducer = JointReducer;
  using value_type = Items<Places, typename Rule::value_type...>;
  using result_view_type =
      Kokkos::View<value_type, Kokkos::HostSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  static constexpr bool has_last_step = (Rule::has_last_step || ...);

  Items<Places, Rule...> rules;
  value_type* result = nullptr;

  KOKKOS_FUNCTION void init(value_type& value) const {
    (item<place>(rules).init(item<place>(value)), ...);
  }
  KOKKOS_FUNCTION void join(value_type& value, const value_type& more) const {
    (item<place>(rules).join(item<place>(value), item<place>(more)), ...);
  }
  KOKKOS_FUNCTION void last_step(value_type& value) const {
    (item<place>(rules).last_step(item<place>(value)), ...);
  }
  KOKKOS_FUNCTION value_type& reference() const { return *result; }
  KOKKOS_FUNCTION result_view_type view() const { return result_view_type(result); }
  KOKKOS_FUNCTION bool references_scalar() const { return true; }

  template <class... Results>
  static void deliver_each(const value_type& value, Results&... results) {
    (deliver(results, item<place>(value)), ...);
  }
};

template <class Tag, class Functor, class... Results>
auto reducer_for(const Functor& functor, const Results&... results) {
  constexpr bool is_alone = sizeof...(Results) == 1;
  return JointReducer<std::index_sequence_for<Results...>,
                      decltype(rule_for<Tag, is_alone>(functor, results))...>{
      {{rule_for<Tag, is_alone>(functor, results)}...}};
}

/// Hands a body each of the joint values on its own.
template <class Bound, class Argument, class Values, class Axes, class Places>
struct Unpacking;
template <class Bound, class Argument, class Values, std::size_t... axis, std::size_t... place>
struct Unpacking<Bound, Argument, Values, std::index_sequence<axis...>,
                 std::index_sequence<place...>> : Bound {
  using value_type = Values;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(ForAxis<Argument, axis>... indices,
                                              Values& values) const {
    Bound::operator()(indices..., item<place>(values)...);
  }
};

/// A kernel whose result is an array.
template <class Kernel, class Rule>
struct ArrayReduction : Kernel {
  using value_type = typename Rule::value_type;

  Rule rule;
  unsigned value_count;

  KOKKOS_FUNCTION void init(value_type value) const { rule.init(value); }
  KOKKOS_FUNCTION void join(value_type value, typename Rule::ConstReference more) const {
    rule.join(value, more);
  }
};

/// `final` may use the kernel's memory, so it runs where the kernels did.
template <class Rule, class Value, bool is_array>
struct LastStep {
  Rule rule;
  Value* values;

  KOKKOS_FUNCTION void operator()(int /*only*/) const {
    if constexpr (is_array) {
      rule.last_step(values);
    } else {
      rule.last_step(*values);
    }
  }
};

template <bool is_array, class Exec, class Rule, class Value>
void finish([[maybe_unused]] const Exec& exec, [[maybe_unused]] const Rule& rule,
            [[maybe_unused]] Value* values, [[maybe_unused]] std::size_t count) {
  if constexpr (Rule::has_last_step) {
    const Kokkos::View<Value*, PinnedSpace> shared("larder/loop result", count);
    std::copy_n(values, count, shared.data());
    Kokkos::parallel_for("larder::paged::final", Kokkos::RangePolicy<Exec>(exec, 0, 1),
                         LastStep<Rule, Value, is_array>{rule, shared.data()});
    exec.fence("larder::paged::final");
    std::copy_n(shared.data(), count, values);
  }
}

/// One part of a scan. The first iteration brings in the total of the parts before.
template <class Bound, class Rule, class Index>
struct Scanning {
  using value_type = typename Rule::value_type;

  Bound body;
  Rule rule;
  value_type before;
  Index first;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, value_type& value, bool is_final) const {
    if (i == first) rule.join(value, before);
    body(i, value, is_final);
  }
  KOKKOS_FUNCTION void init(value_type& value) const { rule.init(value); }
  KOKKOS_FUNCTION void join(value_type& value, const value_type& more) const {
    rule.join(value, more);
  }
};

// What a scan without a total adds up: the last but one argument of its body.
template <class Functor, class Index, class Value, class Flag>
Value scanned_by(void (Functor::*)(Index, Value&, Flag) const);
template <class Tag, class Functor, class Index, class Value, class Flag>
Value scanned_with(void (Functor::*)(Tag, Index, Value&, Flag) const);
template <class Tag, class Functor, class Index, class Value, class Flag>
Value scanned_with(void (Functor::*)(const Tag&, Index, Value&, Flag) const);

template <class Tag, class Functor>
auto scanned_type() {
  if constexpr (requires { typename Functor::value_type; }) {
    return std::type_identity<typename Functor::value_type>();
  } else if constexpr (std::is_void_v<Tag>) {
    return std::type_identity<decltype(scanned_by(&Functor::operator()))>();
  } else {
    return std::type_identity<decltype(scanned_with<Tag>(&Functor::operator()))>();
  }
}

}  // namespace larder::detail
