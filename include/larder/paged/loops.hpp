#pragma once

#include <string>

#include <larder/paged/detail/loops/typed_loop.hpp>

namespace larder {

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
  detail::run_now(detail::typed_loop<checked>(label, whole, used, functor, false));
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
  detail::run_now(detail::typed_loop<checked>(label, whole, used, functor, true), results...);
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
  detail::run_loop(loop.erased(), [&](const detail::Part& part) {
    loop.launch(
        part,
        [&](const typename Typed::Bound& body) {
          return detail::Scanning<typename Typed::Bound, Rule, Index>{
              body, rule, sum, static_cast<Index>(part.range.begin[0])};
        },
        [&](const auto& own, const auto& kernel) {
          Kokkos::parallel_scan(label, own, kernel, sum);
        });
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
