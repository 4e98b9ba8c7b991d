#pragma once

#include <larder/larder.hpp>

#include "paged/paged_array.hpp"
#include "support/faulty_store.hpp"
#include "support/support.hpp"

namespace larder::test {

using Number = std::uint64_t;
using Numbers = PagedView<Number*>;

inline constexpr std::size_t page_elements = 37;
inline constexpr std::size_t page_bytes = page_elements * sizeof(Number);
inline constexpr Range first_page{0, page_elements};

/// Runs a test on the direct and the mailbox path, with teams of one thread and of several.
class Paged : public testing::TestWithParam<std::tuple<Transport, int>> {
 protected:
  void SetUp() override {
    if (detail::has_device && transport() == Transport::direct) {
      GTEST_SKIP() << "a device always uses the mailbox";
    }
    if (threads() > Kokkos::DefaultExecutionSpace().concurrency() && !detail::has_device) {
      GTEST_SKIP() << "this execution space has no teams of " << threads();
    }
  }

  static Transport transport() { return std::get<0>(GetParam()); }
  static int threads() { return std::get<1>(GetParam()); }

  static Paging paging(std::size_t frames) {
    return {.page_bytes = page_bytes,
            .cache_bytes = frames * page_bytes,
            .transport = transport(),
            .staging_slots = 1};
  }

  static Kokkos::TeamPolicy<> teams(std::size_t league) {
    const bool wide = detail::has_device && threads() > 1;
    return {static_cast<int>(league), wide ? 8 : threads(), wide ? 4 : 1};
  }

 private:
  ScopedSettings poisoning_{{.check = true, .paging_timeout = 20}};
};

inline auto every_path() {
  return testing::Combine(testing::Values(Transport::direct, Transport::mailbox),
                          testing::Values(1, 2));
}

template <class View>
auto read_all(const View& view) {
  std::vector<typename View::non_const_value_type> values(view.size());
  view.read({0, view.size()}, values.data());
  return values;
}

/// What the store itself holds of a View, with zeros for absent pages.
inline std::vector<Number> stored(const Store& store, const Numbers& view) {
  std::vector<Number> values(view.size());
  for (std::size_t page = 0; page < view.page_count(); ++page) {
    if (const auto blob = store.get(view.label(), std::to_string(page))) {
      std::memcpy(&values[view.page_range(page).begin], blob->data(), blob->size());
    }
  }
  return values;
}

/// Whether teams have left no pin, reservation, slot, lease or half-made frame behind.
template <class View>
bool is_at_rest(const View& view) {
  Kokkos::fence();
  return view.handle().array().cache().audit() == detail::Cache::Audit{};
}

}  // namespace larder::test
