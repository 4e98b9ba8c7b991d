#pragma once

#include <numeric>

#include "paged/paged_fixture.hpp"

// nvcc refuses a kernel's lambda in a private member, as the body of a test is.
#define KERNEL_TEST(suite, name)          \
  void suite##_##name();                  \
  TEST(suite, name) { suite##_##name(); } \
  void suite##_##name()

namespace larder::test {

using Grid2 = PagedView<Number**>;
using Box2 = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

/// A View with a cache of its own, whose elements count from zero in the order of memory.
template <class View = Numbers>
View counting(const std::string& name, const detail::Shape<View::rank()>& shape,
              const std::vector<std::size_t>& page, std::size_t frames,
              const Store& store = Store::open("ram:64MiB")) {
  using T = typename View::value_type;
  View view =
      View::create(store, name, shape,
                   {.cache_bytes = frames * Axes(page).product() * sizeof(T), .page_shape = page});
  std::vector<T> values(view.size());
  std::iota(values.begin(), values.end(), T{0});
  view.write({0, view.size()}, values.data());
  return view;
}

template <class ValueAt>
auto values_by(std::size_t count, const ValueAt& value_at) {
  std::vector<decltype(value_at(count))> values;
  values.reserve(count);
  for (std::size_t i = 0; i < count; ++i) values.push_back(value_at(i));
  return values;
}

inline Number sum_of(const Numbers& x) {
  Number sum = 0;
  larder::parallel_reduce(
      "sum", x.size(), uses(reads(x)), KOKKOS_LAMBDA(std::size_t i, Number& own) { own += x(i); },
      sum);
  return sum;
}

inline void add_to(const Numbers& x, Number value) {
  larder::parallel_for(
      "add", x.size(), uses(updates(x)), KOKKOS_LAMBDA(std::size_t i) { x(i) += value; });
}

}  // namespace larder::test
