// The team protocol on plain threads, so that ThreadSanitizer sees teams race with each other, with
// the service threads and with the host.

#include <random>
#include <thread>

#include "paged/protocol/lone_team.hpp"

namespace larder::test {

class Races : public testing::TestWithParam<Transport> {};
INSTANTIATE_TEST_SUITE_P(, Races, testing::Values(Transport::direct, Transport::mailbox));

TEST_P(Races, TeamsThatSharePagesAndFramesLoseNoUpdate) {
  if (detail::has_device) GTEST_SKIP() << "its teams are the host's";
  constexpr std::size_t pages = 12;
  constexpr std::size_t teams = 4;
  constexpr std::size_t share = page_elements / teams;
  const Store store = Store::open("ram:1MiB");
  const Paging paging{
      .cache = PageCache(7 * page_bytes, page_bytes), .transport = GetParam(), .staging_slots = 2};
  const Numbers x = Numbers::create(store, "x", {pages * page_elements}, paging);
  const Numbers table = Numbers::create(store, "table", {pages * page_elements}, paging, 3);
  const Numbers bystander = Numbers::create(store, "bystander", {page_elements}, paging, 9);
  LoneTeam(bystander, table).fetch(bystander, first_page, read);
  std::vector<Number> expected(x.size());
  std::vector<std::jthread> threads;
  threads.reserve(teams);
  for (std::size_t own = 0; own < teams; ++own) {
    threads.emplace_back([&, own] {
      std::mt19937 random(static_cast<unsigned>(own));
      for (int turn = 0; turn < 300; ++turn) {
        LoneTeam team(x, table);
        const std::size_t first = random() % pages * page_elements + own * share;
        const Range range{first, first + share};
        const Number* const step = team.fetch(table, table.page_range(random() % pages), read);
        Number* const values = team.fetch(x, range, update);
        ASSERT_TRUE(step != nullptr && values != nullptr);
        for (std::size_t i = 0; i < share; ++i) {
          values[i] += step[i];
          expected[first + i] += 3;
        }
        if (turn % 4 == 0) team.run({detail::Call::flush, x.handle().state(), {range}});
        if (turn % 8 == 1) team.run({detail::Call::unpin, x.handle().state(), {range}});
      }
    });
  }
  for (int turn = 0; turn < 20; ++turn) EXPECT_THAT(read_all(bystander), testing::Each(9));
  threads.clear();
  EXPECT_EQ(read_all(x), expected);
  EXPECT_GT(x.stats().evictions, 100U);
  EXPECT_TRUE(is_at_rest(x));
}

}  // namespace larder::test
