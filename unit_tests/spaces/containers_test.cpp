#include <Kokkos_DualView.hpp>
#include <Kokkos_DynRankView.hpp>
#include <Kokkos_DynamicView.hpp>
#include <Kokkos_ScatterView.hpp>
#include <Kokkos_Sort.hpp>
#include <Kokkos_UnorderedMap.hpp>

#include "spaces/conformance.hpp"

namespace larder::test {

using Kokkos::View;

template <class Space>
using Loop = Kokkos::RangePolicy<typename Space::execution_space>;

template <class Space>
Values dual_view() {
  Kokkos::DualView<int*, Space> dual("dual", 6);
  number(dual.view_device());
  dual.modify_device();
  dual.sync_host();
  dual.view_host()(2) = -3;
  dual.modify_host();
  dual.sync_device();
  return {values_of(dual.view_host()), values_of(dual.view_device())};
}

TYPED_TEST(Conformance, DualView) { EXPECT_AS_STOCK(dual_view); }

template <class Space>
Values dyn_rank_view() {
  const Kokkos::DynRankView<int, Space> view("any rank", 2, 3, 2);
  Kokkos::parallel_for(Loop<Space>(0, 3), KOKKOS_LAMBDA(int j) { view(1, j, 0) = j + 1; });
  return {values_of(view), {static_cast<int>(view.rank())}};
}

TYPED_TEST(Conformance, DynRankView) { EXPECT_AS_STOCK(dyn_rank_view); }

template <class Space>
std::vector<int> dynamic_view() {
  Kokkos::Experimental::DynamicView<int*, Space> view("chunks", 16, 1000);
  view.resize_serial(100);
  Kokkos::parallel_for(Loop<Space>(0, 100), KOKKOS_LAMBDA(int i) { view(i) = i * i; });
  Kokkos::fence();
  view.resize_serial(50);
  const View<int*, Space> flat("flat", 50);
  Kokkos::parallel_for(Loop<Space>(0, 50), KOKKOS_LAMBDA(int i) { flat(i) = view(i); });
  return values_of(flat);
}

TYPED_TEST(Conformance, DynamicView) { EXPECT_AS_STOCK(dynamic_view); }

template <class Space>
std::vector<int> scatter_view() {
  View<int*, Space> bins("bins", 7);
  auto scatter = Kokkos::Experimental::create_scatter_view(bins);
  Kokkos::parallel_for(Loop<Space>(0, 100), KOKKOS_LAMBDA(int i) { scatter.access()(i % 7) += i; });
  scatter.contribute_into(typename Space::execution_space(), bins);
  return values_of(bins);
}

TYPED_TEST(Conformance, ScatterView) { EXPECT_AS_STOCK(scatter_view); }

template <class Space>
std::vector<int> unordered_map() {
  Kokkos::UnorderedMap<int, int, typename Space::device_type> map(100);
  Kokkos::parallel_for(
      Loop<Space>(0, 60), KOKKOS_LAMBDA(int i) { map.insert(i % 30, i % 30 * 3); });
  Kokkos::fence();
  map.rehash(1000);
  const View<int*, Space> found("found", 40);
  Kokkos::parallel_for(
      Loop<Space>(0, 40),
      KOKKOS_LAMBDA(int i) { found(i) = map.exists(i) ? map.value_at(map.find(i)) : -1; });
  return values_of(found);
}

TYPED_TEST(Conformance, UnorderedMap) { EXPECT_AS_STOCK(unordered_map); }

template <class Space>
std::vector<int> sorted() {
  const View<int*, Space> keys("keys", 500);
  Kokkos::parallel_for(Loop<Space>(0, 500), KOKKOS_LAMBDA(int i) { keys(i) = i * 7919 % 500; });
  Kokkos::sort(keys);
  return values_of(keys);
}

TYPED_TEST(Conformance, Sort) {
  EXPECT_AS_STOCK(sorted);
  EXPECT_TRUE(std::ranges::is_sorted(sorted<TypeParam>()));
}

}  // namespace larder::test
