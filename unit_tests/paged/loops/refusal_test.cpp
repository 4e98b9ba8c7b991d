// Loops that cannot be right or cannot fit, and stores that fail under them.

#include <regex>

#include "paged/loops/loop_fixture.hpp"

namespace larder::test {

struct Copying {
  Numbers to;
  Numbers from;
  KOKKOS_FUNCTION void operator()(int i) const { to(i) = from(i); }
};

template <class Exception = UsageError, class Used>
std::string refusal_of(const Used& used, const Copying& functor) {
  return thrown<Exception>([&] { larder::parallel_for("copy", functor.to.size(), used, functor); });
}

TEST(Refusals, NameAViewThatIsCapturedOrDeclaredAlone) {
  const Numbers x = counting("x", {10}, {5}, 2);
  const Numbers y("y", 10);
  const Numbers z("z", 10);
  EXPECT_THAT(refusal_of(uses(overwrites(y)), {y, x}),
              mentions("'copy'", "'x'", "not declared", "ignoring_others"));
  EXPECT_THAT(refusal_of(uses(overwrites(y), reads(x), reads(z)), {y, x}),
              mentions("'z'", "holds no copy"));
  EXPECT_THAT(refusal_of(uses(overwrites(y), reads(Numbers())), {y, {}}),
              mentions("never created"));
  EXPECT_EQ(sum_of(y), 0U);
}

TEST(Refusals, NameADeclarationThatCannotBeRight) {
  const Numbers x("x", 10);
  const Numbers y("y", 10);
  EXPECT_THAT(refusal_of(uses(overwrites(x), reads(x, {1})), {x, x}),
              mentions("'x'", "also writes", "updates"));
  EXPECT_THAT(refusal_of(uses(overwrites(y), reads(x).along(1)), {y, x}),
              mentions("index 1", "'x'"));
  EXPECT_THAT(refusal_of(uses(overwrites(y), reads(x).reach({1}, {0})), {y, x}),
              mentions("before it begins"));
  EXPECT_THAT(refusal_of(uses(overwrites(y), reads(x, {-1})), {y, x}), mentions("negative"));
  EXPECT_THAT(refusal_of(uses(overwrites(y), reads(x, {1}).whole()), {y, x}),
              mentions("whole()", "choose one"));
}

KERNEL_TEST(Refusals, NameAViewOfAnotherRank) {
  const Grid2 x("x", 3, 3);
  const auto body = KOKKOS_LAMBDA(int i) { x(i, 0) = 1; };
  EXPECT_THAT(thrown<UsageError>([&] { larder::parallel_for(3, uses(updates(x)), body); }),
              mentions("rank 2", "along"));
}

TEST(Refusals, SayWhatCacheWouldDo) {
  const Store store = Store::open("ram:1MiB");
  const Numbers y("y", 1000);
  const Numbers x = counting("x", {1000}, {7}, 2, store);
  const auto try_the_size_that_it_names = [&](const auto& declare) {
    const std::string said = refusal_of<PagingError>(uses(overwrites(y), declare(x)), {y, x});
    EXPECT_THAT(said, mentions("'x'", "cache_bytes"));
    std::smatch size;
    ASSERT_TRUE(std::regex_search(said, size, std::regex("at least (\\d+) bytes")));
    const auto enough = Numbers::open(store, "x", {.cache_bytes = std::stoul(size[1])});
    larder::parallel_for(1000, uses(overwrites(y), declare(enough)), Copying{y, enough});
    EXPECT_EQ(sum_of(y), 499500U);
  };
  try_the_size_that_it_names([](const Numbers& view) { return reads(view).whole(); });
  try_the_size_that_it_names([](const Numbers& view) { return reads(view, {30}); });
  try_the_size_that_it_names([](const Numbers& view) {
    return reads(view).region(
        [](const Box<1>& part) { return Range{part.begin[0], part.end[0] + 50}; });
  });
}

TEST(Refusals, NameAViewThatTheHostHolds) {
  const Numbers x = counting("x", {10}, {5}, 2);
  HostPager pager(x.pins(1));
  pager.fetch(x, x.page_range(0), update);
  EXPECT_THAT(thrown<PagingError>([&] { add_to(x, 1); }), mentions("'x'", "HostPager"));
  pager.unpin(x, x.page_range(0));
  EXPECT_EQ(sum_of(x), 45U);
}

TEST(FailedLoops, ALoadThatFailsChangesNothingThatWasToBeOverwritten) {
  for (const std::size_t frames : {3, 100}) {
    const FaultyStore faulty;
    const Numbers x = counting("x", {100}, {5}, frames, faulty.store);
    const Numbers y("y", 100);
    add_to(y, 1);
    faulty.disk->failing_reads = 1;
    EXPECT_THAT(refusal_of<PagingError>(uses(overwrites(y), reads(x)), {y, x}),
                mentions("load", "'x'", "Input/output error"));
    faulty.disk->failing_reads = 0;
    EXPECT_EQ(sum_of(y), 100U);
    EXPECT_EQ(sum_of(x), 4950U);
  }
}

TEST(FailedLoops, EachElementIsOldOrNewAfterAStoreFails) {
  const FaultyStore faulty;
  const Numbers x = counting("x", {1000}, {5}, 6, faulty.store);
  add_to(x, 1000);
  faulty.disk->failing_writes = 30;
  EXPECT_THAT(thrown<PagingError>([&] { add_to(x, 1000); }),
              mentions("write back", "'x'", "Input/output error"));
  faulty.disk->failing_writes = 0;
  const std::vector<Number> found = read_all(x);
  for (Number i = 0; i < 1000; ++i) EXPECT_THAT(found[i], testing::AnyOf(i + 1000, i + 2000));
  EXPECT_EQ(found.front(), 2000U);
  EXPECT_EQ(found.back(), 1999U);
}

TEST(FailedLoops, AWindowThatCannotBeEvictedKeepsItsWrites) {
  const FaultyStore faulty;
  const Paging shared{.cache = PageCache(800, 40)};
  const Numbers x = Numbers::create(faulty.store, "x", {100}, shared);
  const Numbers y = Numbers::create(faulty.store, "y", {100}, shared);
  add_to(x, 5);
  faulty.disk->failing_writes = 1;
  EXPECT_THAT(thrown<PagingError>([&] { add_to(y, 1); }), mentions("'x'", "Input/output error"));
  EXPECT_EQ(sum_of(x), 500U);
  faulty.disk->failing_writes = 0;
  add_to(y, 1);
  EXPECT_EQ(stored(faulty.store, x), std::vector<Number>(100, 5));
}

}  // namespace larder::test
