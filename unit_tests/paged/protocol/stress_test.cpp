// Random teams on two Views, against a shadow array, with poisoned frames, the smallest legal
// cache, one staging slot and a store that fails.

#include <random>

#include "paged/paged_fixture.hpp"

namespace larder::test {

struct Job {
  Range range;
  Range lookup;  // In the second View, which is only read.
  Access access;
  Number value;
  unsigned style;
  bool applied;
};

using Jobs = Kokkos::View<Job*, Kokkos::SharedHostPinnedSpace>;
using Shadow = Kokkos::View<Number*>;

// Element i of `table` is 3 * i. Returns how many held elements differed from what they should be.
int run_jobs(const Kokkos::TeamPolicy<>& teams, const Jobs& jobs, const Numbers& y,
             const Numbers& table, const Shadow& shadow) {
  const Kokkos::View<int> wrong("wrong");
  Kokkos::parallel_for(
      "test::stress", teams, KOKKOS_LAMBDA(const Team& team) {
        const Job job = jobs(team.league_rank());
        Pager pager(team, table.pins(1), y.pins(2));
        if (job.style % 2 == 0) pager.begin_fetch(y, job.range, job.access);
        if (!pager.fetch(table, job.lookup, read) || !pager.fetch(y, job.range, job.access)) return;
        for (Range rest = job.range; rest.size() != 0;) {
          const auto held = pager.hold(y, rest);
          Kokkos::parallel_for(Kokkos::TeamVectorRange(team, held.size()), [&](std::size_t i) {
            Number& expected = shadow(rest.begin + i);
            if (job.access != overwrite && held(i) != expected) Kokkos::atomic_inc(&wrong());
            if (job.access == update) held(i) = expected = expected / 2 + job.value;
            if (job.access == overwrite) held(i) = expected = job.value + rest.begin + i;
          });
          const Range part{rest.begin, rest.begin + held.size()};
          if (job.style % 3 == 0) pager.flush(y, part);
          if (job.style % 3 == 1) pager.begin_flush(y, part);
          if (job.style % 5 < 2) pager.unpin(y, part);
          rest.begin = held.size() != 0 ? part.end : rest.end;
        }
        // Other teams have paged all the while, and this frame must still be this page's.
        const auto looked_up = pager.hold(table, job.lookup);
        Kokkos::parallel_for(Kokkos::TeamVectorRange(team, looked_up.size()), [&](std::size_t i) {
          if (looked_up(i) != 3 * (job.lookup.begin + i)) Kokkos::atomic_inc(&wrong());
        });
        Kokkos::single(Kokkos::PerTeam(team), [&] { jobs(team.league_rank()).applied = true; });
      });
  int count = 0;
  Kokkos::deep_copy(count, wrong);
  return count;
}

class Stress : public Paged {
 protected:
  static constexpr std::size_t size = 1009;

  // Disjoint ranges of up to two pages, some of them exactly one, in random order.
  Jobs draw_jobs(const Numbers& table) {
    std::vector<Job> drawn;
    for (std::size_t begin = 0; begin < size; begin = drawn.back().range.end) {
      const std::size_t to_page_end = page_elements - begin % page_elements;
      const std::array lengths{to_page_end, to_page_end, 1 + random() % 3,
                               1 + random() % page_elements};
      drawn.push_back({.range = {begin, std::min(size, begin + lengths[random() % 4])},
                       .lookup = table.page_range(random() % table.page_count()),
                       .access = Access{static_cast<std::uint8_t>(random() % 3)},
                       .value = random(),
                       .style = static_cast<unsigned>(random()),
                       .applied = false});
    }
    std::ranges::shuffle(drawn, random);
    Jobs jobs("jobs", drawn.size());
    std::ranges::copy(drawn, jobs.data());
    return jobs;
  }

  // Returns how many were applied.
  std::size_t apply_to_model(const Jobs& jobs) {
    std::size_t applied = 0;
    for (const Job& job : std::span(jobs.data(), jobs.size())) {
      for (std::size_t i = job.range.begin; job.applied && i < job.range.end; ++i) {
        if (job.access == update) model[i] = model[i] / 2 + job.value;
        if (job.access == overwrite) model[i] = job.value + i;
      }
      applied += job.applied ? 1 : 0;
    }
    return applied;
  }

  void stress(std::size_t frames, bool shared, int failing_every) {
    SCOPED_TRACE(testing::Message() << frames << " frames, shared " << shared);
    const FaultyStore faulty(10 * page_bytes);
    Paging y_paging = paging(shared ? 0 : frames - 1);
    Paging table_paging = paging(shared ? 0 : frames - 2);
    if (shared) y_paging.cache = table_paging.cache = PageCache(frames * page_bytes, page_bytes);
    if (frames > 8) y_paging.staging_slots = table_paging.staging_slots = 3;
    const auto table = Numbers::create(faulty.store, "table", {5 * page_elements}, table_paging);
    const auto y = Numbers::create(faulty.store, "y", {size}, y_paging);
    std::vector<Number> triples(table.size());
    for (std::size_t i = 0; i < triples.size(); ++i) triples[i] = 3 * i;
    table.write({0, table.size()}, triples.data());
    const Shadow shadow("shadow", size);
    model.assign(size, 0);

    int failures = 0;
    for (int round = 0; round < rounds; ++round) {
      const Jobs jobs = draw_jobs(table);
      const bool with_faults = failing_every != 0 && round % 2 == 1;
      faulty.disk->failing_reads = faulty.disk->failing_writes = with_faults ? failing_every : 0;
      ASSERT_EQ(run_jobs(teams(jobs.size()), jobs, y, table, shadow), 0);
      faulty.disk->failing_reads = faulty.disk->failing_writes = 0;
      const std::size_t applied = apply_to_model(jobs);
      try {
        y.check();
        ASSERT_EQ(applied, jobs.size());
      } catch (const PagingError& error) {
        ASSERT_TRUE(with_faults) << error.what();
        EXPECT_THAT(error.what(), mentions("Input/output"));
        EXPECT_THROW(table.check(), PagingError);
        ++failures;
      }
      ASSERT_TRUE(is_at_rest(y) && is_at_rest(table));
      ASSERT_EQ(read_all(y), model);
      if (round % 3 != 0) continue;
      y.sync();
      ASSERT_EQ(stored(faulty.store, y), model);
    }
    EXPECT_GT(y.stats().evictions, y.page_count());
    EXPECT_EQ(failures > 0, failing_every != 0);
  }

  int rounds = detail::has_device ? 6 : 40;
  std::mt19937_64 random{2026};
  std::vector<Number> model;
};
INSTANTIATE_TEST_SUITE_P(Paged, Stress, every_path());

TEST_P(Stress, WithoutFaults) {
  stress(3, true, 0);
  stress(3, false, 0);
  stress(12, true, 0);
}

TEST_P(Stress, WithFaults) {
  stress(3, true, 7);
  stress(12, true, 13);
}

}  // namespace larder::test
