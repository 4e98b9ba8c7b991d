// Const Views that host teams read where the system has cached their file.

#include <numeric>

#include "core/system/system.hpp"
#include "paged/paged_fixture.hpp"

namespace larder::test {
namespace {

class MappedFile : public testing::Test {
 protected:
  using OnHost = PagedView<const Number*, Kokkos::LayoutRight, HostSpace>;
  static constexpr std::size_t size = 8 * MiB + 5;
  static constexpr Number right_sum = size * (size - 1) / 2;

  MappedFile() { save(); }

  void save() const {
    std::vector<Number> values(size);
    std::iota(values.begin(), values.end(), 0);
    std::ofstream(path, std::ios::binary)
        .write(reinterpret_cast<const char*>(values.data()), size * sizeof(Number));
  }

  OnHost open(std::size_t cache_bytes, bool maps = true) const {
    return OnHost::open_file(
        path, {.page_bytes = 256 * KiB, .cache_bytes = cache_bytes, .map_file = maps},
        {.shape = {size}});
  }

  /// `meanwhile` is called with each page, once it is held.
  static Number sum(const OnHost& x,
                    const std::function<void(std::size_t, const Number*)>& meanwhile = {}) {
    using Policy = Kokkos::TeamPolicy<Kokkos::DefaultHostExecutionSpace>;
    Number result = 0;
    Kokkos::parallel_reduce(
        Policy(static_cast<int>(x.page_count()), 1),
        [&](const Policy::member_type& team, Number& total) {
          Pager pager(team, x.pins(1));
          const Range range = x.page_range(team.league_rank());
          if (!pager.fetch(x, range, read)) return;
          const Number* const page = pager.hold(x, range).data();
          if (meanwhile) meanwhile(team.league_rank(), page);
          total = std::accumulate(page, page + range.size(), total);
        },
        result);
    return result;
  }

  std::size_t resident_of_file() const {
    std::ifstream maps("/proc/self/smaps");
    std::size_t bytes = 0;
    bool is_ours = false;
    for (std::string line; std::getline(maps, line);) {
      is_ours = is_ours || line.ends_with(path.native());
      if (is_ours && line.starts_with("Rss:")) bytes += std::stoul(line.substr(4)) * KiB;
      is_ours = is_ours && !line.starts_with("Rss:");
    }
    return bytes;
  }

  TemporaryFolder folder;
  std::filesystem::path path = std::filesystem::canonical(folder.path()) / "x.bin";
};

TEST_F(MappedFile, IsReadInPlaceWithinItsCachesSize) {
  const OnHost copied = open(8 * MiB, false);
  EXPECT_EQ(sum(copied), right_sum);
  EXPECT_EQ(resident_of_file(), 0U);
  const OnHost x = open(8 * MiB);
  for (int pass = 0; pass < 2; ++pass) EXPECT_EQ(sum(x), right_sum);
  EXPECT_GT(x.stats().evictions, 0U);
  EXPECT_GE(x.stats().bytes_read, size * sizeof(Number));
  EXPECT_THAT(resident_of_file(), testing::AllOf(testing::Gt(0U), testing::Le(32 * MiB)));
}

TEST_F(MappedFile, ThatIsCutShortUnderAKernelIsAnErrorOfTheNextCheck) {
  const OnHost x = open(128 * MiB);
  const auto other = PagedView<Number*>::create(Store::temporary(), "other", {1});
  // The second cut leaves every page of memory in place, so it raises no signal.
  for (const std::size_t bytes : {std::size_t{100}, (size - 2) * sizeof(Number)}) {
    EXPECT_EQ(sum(x), right_sum);
    EXPECT_NE(sum(x,
                  [&](std::size_t page, const Number* /*held*/) {
                    if (page + 1 == x.page_count()) std::filesystem::resize_file(path, bytes);
                  }),
              right_sum);
    EXPECT_THAT(thrown<PagingError>([&] { other.check(); }), mentions("x.bin", "shorter"));
    sum(x);
    EXPECT_THAT(thrown<PagingError>([&] { x.check(); }), mentions("x.bin", "page", "shorter"));
    save();
  }
  EXPECT_EQ(sum(x), right_sum);
  x.check();
}

TEST_F(MappedFile, LeavesOtherBusErrorsFatal) {
  const auto raise_one = [&] {
    const OnHost x = open(MiB);
    std::filesystem::remove_all(folder.path());
    (void)std::raise(SIGBUS);
  };
  EXPECT_DEATH(raise_one(), "");
}

}  // namespace
}  // namespace larder::test
