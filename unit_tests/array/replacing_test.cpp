// Arrays that change under those who have them open, and what a killed save leaves.

#include "array/array_fixture.hpp"
#include "array/io/export.hpp"
#include "support/child_process.hpp"

namespace larder::test {
namespace {

void save_values(const Values& values, const std::filesystem::path& path,
                 const std::function<void(double)>& progress = nullptr) {
  detail::ExportOptions options;
  options.overwrite = true;
  options.copying.parallel = false;
  options.copying.progress = progress;
  if (path.extension() == ".zarr") options.page_shape = {2};
  const auto reader = detail::make_memory_reader(span_on({{0}, {values.size()}}, values),
                                                 element_type_of<std::uint32_t>());
  detail::export_array(*reader, path, options);
}

Values read_all(const detail::Reader& reader) {
  Values values(reader.info().shape[0]);
  reader.read(span_on({{0}, {values.size()}}, values));
  return values;
}

std::size_t drafts_in(const std::filesystem::path& folder) {
  return static_cast<std::size_t>(
      std::ranges::count_if(std::filesystem::directory_iterator(folder),
                            [](const auto& entry) { return entry.path().extension() == ".part"; }));
}

TEST(Replacing, AFileThatIsOpenGivesItsOldValuesOrAnError) {
  const TemporaryFolder folder;
  for (const char* const name : {"a.zarr", "a.npy"})
    save_values(Values(4, 1), folder.path() / name);
  const auto zarr = detail::open_reader(folder.path() / "a.zarr", {});
  const auto npy = detail::open_reader(folder.path() / "a.npy", {});
  ASSERT_EQ(read_all(*zarr), Values(4, 1));
  for (std::uint32_t value = 2; value < 5; ++value) {
    for (const char* const name : {"a.zarr", "a.npy"})
      save_values(Values(4, value), folder.path() / name);
    EXPECT_THAT(thrown<StoreError>([&] { read_all(*zarr); }), mentions("a.zarr", "was replaced"));
    EXPECT_EQ(read_all(*npy), Values(4, 1));
    EXPECT_EQ(read_all(*detail::open_reader(folder.path() / "a.zarr", {})), Values(4, value));
  }
}

TEST(Replacing, AnArrayThatWasMadeAgainIsNeitherReadNorWrittenByOldHandles) {
  const TemporaryFolder folder;
  const Store store = store_at(folder.path());
  const Store other = store_at(folder.path());
  auto old = Array::create(store.tiers(), "a", spec_of({4}, {2}));
  other.erase("a");
  set_to(*Array::create(other.tiers(), "a", spec_of({4}, {2})), {{0}, {4}}, 2);
  const auto is_replaced = mentions("'a'", "was replaced");
  EXPECT_THAT(thrown<StoreError>([&] { values_of(*old); }), is_replaced);
  EXPECT_THAT(thrown<StoreError>([&] { old->snapshot("b"); }), is_replaced);
  EXPECT_THAT(thrown<StoreError>([&] { old->generations().stamp({{0}, {4}}, 1); }), is_replaced);
  EXPECT_THAT(thrown<StoreError>([&] { Array::open(store.tiers(), "a"); }), is_replaced);
  set_to(*old, {{0}, {2}}, 3);
  EXPECT_THAT(thrown<StoreError>([&] { old->sync(); }), is_replaced);
  store.tiers()->tag("a")->clear();
  old.reset();
  EXPECT_EQ(values_of(*Array::open(store.tiers(), "a")), Values(4, 2));
}

TEST(Reopening, SeesWhatOthersWroteWhileAnEarlierHandleLives) {
  struct Cache final : Array::Listener {
    void changed(const Section& /*section*/) override { is_stale = true; }
    bool is_stale = false;
  } cache;
  const TemporaryFolder folder;
  const Store store = store_at(folder.path(), MiB);
  const auto first = Array::create(store.tiers(), "a", spec_of({6}, {2}));
  set_to(*first, {{0}, {6}}, 9);
  first->sync();
  set_to(*first, {{3}, {6}}, 8);
  set_to(*Array::open(store_at(folder.path()).tiers(), "a"), {{0}, {3}}, 1);
  first->add_listener(cache);
  EXPECT_EQ(values_of(*Array::open(store.tiers(), "a")), (Values{1, 1, 1, 8, 8, 8}));
  EXPECT_TRUE(cache.is_stale);
  first->remove_listener(cache);
}

TEST(Reopening, IsNotWhatReadingABlobDoes) {
  const TemporaryFolder folder;
  const Store store = store_at(folder.path(), MiB);
  const auto array = Array::create(store.tiers(), "a", spec_of({4}, {2}));
  set_to(*array, {{0}, {4}}, 9);
  array->sync();
  EXPECT_TRUE(store.get("a", "0"));
  EXPECT_EQ(store.stats()[0].blobs, 2U);
}

TEST(Drafts, OfAKilledSaveGoWithTheNextAndOthersStay) {
  for (const char* const name : {"a.zarr", "a.npy"}) {
    SKIP_UNDER_TSAN();
    const TemporaryFolder folder;
    const Baton has_begun;
    const Baton may_die;
    ChildProcess killed([&] {
      save_values(Values(4, 1), folder.path() / name, [&](double /*share*/) {
        has_begun.pass();
        may_die.take();
        (void)::raise(SIGKILL);
      });
    });
    killed.run();
    has_begun.take();
    save_values(Values(4, 2), folder.path() / "b.npy");
    EXPECT_EQ(drafts_in(folder.path()), 1U);
    may_die.pass();
    EXPECT_EQ(killed.status(), SIGKILL);
    save_values(Values(4, 2), folder.path() / "b.zarr");
    EXPECT_EQ(drafts_in(folder.path()), 0U);
  }
}

TEST(Drafts, OfOtherMachinesGoAfterADay) {
  const TemporaryFolder folder;
  const auto recent = folder.write(".larder-1-77-ab.part", "");
  const auto old = folder.write(".larder-1-78-ab.part", "");
  const auto users = folder.write("movie.part", "");
  for (const auto& path : {old, users})
    last_write_time(path, last_write_time(path) - std::chrono::hours(25));
  detail::replace_file(folder.path() / "report.txt", "");
  EXPECT_TRUE(exists(recent) && exists(users));
  EXPECT_FALSE(exists(old));
}

TEST(Drafts, OfAKilledSyncGoWhenTheArrayIsNextWritten) {
  struct Deadly : UnflushedDisk {
    void rename(const Path& /*from*/, const Path& /*to*/) override { (void)::raise(SIGKILL); }
  };
  const TemporaryFolder folder;
  Array::create(store_at(folder.path()).tiers(), "a", spec_of({2}, {2}));
  const auto write_with = [&](std::shared_ptr<detail::FileSystem> disk) {
    set_to(*Array::open(store_at(folder.path(), 0, std::move(disk)).tiers(), "a"), {{0}, {2}}, 1);
  };
  EXPECT_EQ(ChildProcess([&] { write_with(std::make_shared<Deadly>()); }).status(), SIGKILL);
  ASSERT_EQ(drafts_in(folder.path() / "a"), 1U);
  write_with(std::make_shared<UnflushedDisk>());
  EXPECT_EQ(drafts_in(folder.path() / "a"), 0U);
}

}  // namespace
}  // namespace larder::test
