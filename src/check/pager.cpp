// The trials of paging inside a kernel, and of streaming.

#include <future>
#include <numeric>
#include <thread>

#include "check/trials.hpp"

namespace larder::check {

using Number = std::uint64_t;
using Numbers = PagedView<Number*>;
using Total = Kokkos::View<Number, DeviceSpace>;

/// A team to a page. It sums the page if there is a total, and otherwise changes it. One kernel
/// serves every trial, since SYCL compiles each as it runs.
struct PageWork {
  Numbers y;
  Number* total = nullptr;
  std::uint64_t generation = 0;

  KOKKOS_FUNCTION static Number changed(Number value, std::size_t index) {
    return 3 * value + index;
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    Pager pager(team, y.pins(1));
    const Range page = y.page_range(static_cast<std::size_t>(team.league_rank()));
    if (!pager.fetch(y, page, total != nullptr ? read : update, generation)) return;
    const auto held = pager.hold(y, page);
    if (total != nullptr) {
      Number own = 0;
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, held.extent(0)),
                           [&](std::size_t i) { own += held(i); });
      Kokkos::atomic_add(total, own);
      return;
    }
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, held.extent(0)),
                         [&](std::size_t i) { held(i) = changed(held(i), page.begin + i); });
    if (generation != 0) pager.flush(y, page, generation + 1);
  }

  void launch() const {
    Kokkos::parallel_for("larder::check::pages",
                         Kokkos::TeamPolicy<>(static_cast<int>(y.page_count()),
                                              static_cast<int>(as_suits_the_device(8, 1, 256))),
                         *this);
  }
};

struct SumOfAll {
  Numbers y;
  KOKKOS_FUNCTION void operator()(std::size_t i, Number& sum) const { sum += y(i); }
};

namespace {

Numbers counting(const Store& store, std::size_t elements, const Paging& paging) {
  const Numbers y = Numbers::create(store, "y", {elements}, paging);
  std::vector<Number> page(y.page_rows());
  for (std::size_t number = 0; number < y.page_count(); ++number) {
    std::iota(page.begin(), page.end(), y.page_range(number).begin);
    y.write(y.page_range(number), page.data());
  }
  return y;
}

void produce(const Numbers& y, Range page) {
  HostPager pager(y.pins(1));
  pager.fetch(y, page, overwrite);
  Number* const held = pager.hold(y, page).data();
  std::iota(held, held + page.size(), page.begin);
  pager.flush(y, page, 1);
}

}  // namespace

std::string try_pager(Length length) {
  constexpr std::size_t page_bytes = 40'008;  // No multiple of a copy's unit.
  const std::size_t pages = length == Length::brief ? 64 : 1024;
  const Numbers y = counting(
      Store::open("ram:1MiB, spill:./pager"), pages * page_bytes / sizeof(Number) - 3,
      {.page_bytes = page_bytes, .cache_bytes = page_bytes, .transport = Transport::mailbox});
  PageWork{y}.launch();
  PageWork{y}.launch();
  expect_each("the array", values_of(y), [](std::size_t i) { return 13 * i; });
  return concat(pages, " pages went twice through one frame, with ", expect_evictions(y),
                " evictions");
}

std::string try_generations(Length /*length*/) {
  constexpr std::size_t pages = 32;
  const Numbers y = Numbers::create(Store::open("ram:64MiB"), "y", {pages * MiB / sizeof(Number)},
                                    {.page_bytes = MiB, .cache_bytes = 2 * MiB});
  std::future<void> producer = std::async(std::launch::async, [&] {
    for (std::size_t page = 0; page < pages; ++page) {
      std::this_thread::sleep_for(std::chrono::milliseconds(page == 0 ? 50 : 1));
      produce(y, y.page_range(page));
    }
  });
  PageWork{y, nullptr, 1}.launch();
  producer.get();
  expect_each("the array", values_of(y), [](std::size_t i) { return 4 * i; });
  expect(y.generation(y.box()) == 2, "the kernel's stamps are missing");
  return concat("a host thread fed ", pages, " pages to a kernel that waited for each");
}

std::string time_streaming(Length length) {
  const std::size_t wanted =
      as_suits_the_device(32, 128, 256) * MiB * (length == Length::brief ? 1 : 4);
  const std::size_t bytes =
      std::min({wanted, available(Where::host) / 4, available(Where::device) / 4}) / MiB * MiB;
  const std::size_t elements = bytes / sizeof(Number);
  const Numbers y = counting(Store::open(concat("ram:", bytes)), elements,
                             {.page_bytes = MiB, .cache_bytes = bytes / 8});
  const Kokkos::View<Number*, Kokkos::SharedHostPinnedSpace> pinned("pinned", elements);
  const Kokkos::View<Number*> on_device("on device", elements);
  const auto copy = [&] { Kokkos::deep_copy(on_device, pinned); };
  const auto expect_total = [&](Number sum) {
    expect(sum == elements / 2 * (elements - 1),
           concat("the sum of 0 to ", elements - 1, " came to ", sum));
  };
  compare(
      concat("a loop over ", format_size(bytes), " in RAM"),
      [&] {
        Number sum = 0;
        larder::parallel_reduce("larder::check::sum", elements, uses(reads(y)), SumOfAll{y}, sum);
        expect_total(sum);
      },
      "the pinned copy", copy, length);
  const Total total("check/total");
  compare(
      concat("a Pager over ", format_size(bytes), " in RAM"),
      [&] {
        Number sum = 0;
        Kokkos::deep_copy(total, sum);
        PageWork{y, total.data()}.launch();
        y.check();
        Kokkos::deep_copy(sum, total);
        expect_total(sum);
      },
      "the pinned copy", copy, length);
  return concat("every sum was right, with ", expect_evictions(y), " evictions");
}

}  // namespace larder::check
