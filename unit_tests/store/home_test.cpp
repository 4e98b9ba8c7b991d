#include "array/array_fixture.hpp"

namespace larder::test {
namespace {

std::string blob_text(const Store& store, const std::string& tag, const std::string& name) {
  const auto blob = store.get(tag, name);
  return blob ? std::string(detail::text_of({blob->data(), blob->size()})) : "(absent)";
}

TEST(Home, ChecksumsAreCrc32c) {
  EXPECT_EQ(detail::crc32c_of(detail::bytes_of("123456789")), 0xE3069283U);
  EXPECT_EQ(detail::crc32c_of(std::vector<std::byte>(32)), 0x8A9136AAU);  // RFC 3720, B.4.
}

TEST(Home, KeepsBlobsOfAnyNameInsideItself) {
  const TemporaryFolder folder;
  const std::string tiers = "ram:10, dir:" + (folder.path() / "store").string();
  const std::vector<std::string> names{
      "",          ".",   "..",      "../x",      "/etc/x",
      "a/../../b", "%2E", ".larder", "zarr.json", std::string("\0\n\\\xff", 4)};
  {
    const Store store = Store::open(tiers);
    for (const std::string& tag : names) {
      for (const std::string& name : names) store.put(tag + "/t", name, tag + name);
    }
    EXPECT_THAT(thrown<UsageError>([&] { store.put("t", std::string(256, 'x'), tiers); }),
                mentions("limit of 255"));
  }
  const Store store = Store::open(tiers);
  for (const std::string& tag : names) {
    EXPECT_THAT(store.list(tag + "/t"), testing::UnorderedElementsAreArray(names));
    for (const std::string& name : names) EXPECT_EQ(blob_text(store, tag + "/t", name), tag + name);
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Home, ADamagedBlobIsNotAnAbsentOne) {
  const TemporaryFolder folder;
  store_at(folder.path()).put("t", "0", std::string("payload"));
  folder.write("t/0", "X" + contents(folder.path() / "t/0").substr(1));
  EXPECT_THAT(thrown<StoreError>([&] { store_at(folder.path()).get("t", "0"); }),
              mentions("'0'", "'t'", "checksum"));
  EXPECT_EQ(blob_text(store_at(folder.path()), "t", "1"), "(absent)");
}

TEST(Home, ErasingATagSparesThoseUnderIt) {
  const TemporaryFolder folder;
  const Store store = store_at(folder.path());
  for (const char* const name : {"a", "a/0x", "a/b/7"})
    set_to(*Array::create(store.tiers(), name, spec_of({2}, {1})), {{0}, {2}}, 4);
  EXPECT_THAT(thrown<UsageError>([&] { Array::open(store.tiers(), "a")->snapshot("a/1"); }),
              mentions("keeps a page"));
  folder.write("results/thesis", "kept");
  for (const char* const foreign : {"a/0", "a/b", "results", "results/thesis"})
    store.erase(foreign);
  EXPECT_EQ(contents(folder.path() / "results/thesis"), "kept");
  EXPECT_EQ(values_of(*Array::open(store.tiers(), "a")), Values(2, 4));
  store.erase("a");
  EXPECT_FALSE(Array::exists(*store.tiers(), "a"));
  for (const char* const name : {"a/0x", "a/b/7"})
    EXPECT_EQ(values_of(*Array::open(store.tiers(), name)), Values(2, 4));
  EXPECT_EQ(values_of(*Array::create(store.tiers(), "a", spec_of({2}, {1}))), Values(2, 0));
}

TEST(Home, TheBlobsOfAClosedArrayAreItsPages) {
  const TemporaryFolder folder;
  const Store store = store_at(folder.path(), MiB);
  detail::ArraySpec spec = spec_of({3}, {2});
  spec.compression = Compression::zstd;
  set_to(*Array::create(store.tiers(), "a", spec), {{0}, {3}}, 4);
  store.rescore("a", 1);
  store.settle();
  EXPECT_EQ(blob_text(store, "a", "1"), std::string("\4\0\0\0", 4));
  EXPECT_THAT(thrown<UsageError>([&] { store.put("a", "1", Values{1, 2}); }), mentions("2 pages"));
  store.put("a", "0", Values{1, 2});
  EXPECT_EQ(values_of(*Array::open(store_at(folder.path()).tiers(), "a")), (Values{1, 2, 4}));
}

TEST(Home, RefusesASecondWriterWhereLocksDoNotWork) {
  struct NoLocks : UnflushedDisk {
    std::shared_ptr<void> lock(const Path& /*file*/, std::size_t /*byte*/) override {
      return nullptr;
    }
  };
  const TemporaryFolder folder;
  const Store second = store_at(folder.path(), 0, std::make_shared<NoLocks>());
  {
    const Store first = store_at(folder.path(), 0, std::make_shared<NoLocks>());
    first.put("t", "0", std::string("first"));
    first.sync();
    second.put("t", "1", std::string("second"));
    EXPECT_THAT(thrown<StoreError>([&] { second.sync(); }), mentions("locks do not work"));
  }
  second.sync();
  EXPECT_EQ(blob_text(store_at(folder.path()), "t", "1"), "second");
}

TEST(Home, KnowsMountsWhoseLocksAreLocal) {
  const auto is_local = [](const char* path) {
    std::istringstream mounts(
        "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "2 1 0:5 / /scratch rw shared:1 - lustre mgs:/fs rw,localflock\n"
        "3 2 0:6 / /scratch/safe rw - nfs4 host:/ rw,local_lock=none\n");
    return detail::has_local_locks(mounts, path);
  };
  EXPECT_TRUE(is_local("/scratch/run"));
  EXPECT_FALSE(is_local("/scratchy/run"));
  EXPECT_FALSE(is_local("/scratch/safe/run"));
}

TEST(Scores, DecideWhereBlobsGoAndMoveThem) {
  const TemporaryFolder folder;
  const Store store = Store::open("ram:20, spill@0.2:" + folder.path().string() +
                                  ":20, dir:" + (folder.path() / "home").string());
  const auto tier_of = [&](const std::string& name) {
    store.settle();
    const std::vector<TierStats> before = store.stats();
    EXPECT_EQ(blob_text(store, "t", name), std::string(10, name[0]));
    std::size_t tier = 0;
    while (tier < 2 && store.stats()[tier].bytes_read == before[tier].bytes_read) ++tier;
    return tier;
  };
  const auto put = [&](const std::string& name, double score) {
    store.put("t", name, detail::bytes_of(std::string(10, name[0])), score);
  };
  put("a", 0.5);
  put("b", 0.6);
  put("c", 0.3);
  put("d", 0.1);
  EXPECT_THAT((std::vector{tier_of("a"), tier_of("b"), tier_of("c"), tier_of("d")}),
              testing::ElementsAre(0, 0, 1, 2));
  put("e", 0.9);
  EXPECT_THAT((std::vector{tier_of("e"), tier_of("b"), tier_of("a")}),
              testing::ElementsAre(0, 0, 1));
  store.sync();
  store.prefetch("t", "d");
  EXPECT_THAT((std::vector{tier_of("d"), tier_of("b"), tier_of("c")}),
              testing::ElementsAre(0, 1, 2));
  store.rescore("t", "c", 1);
  EXPECT_THAT((std::vector{tier_of("c"), tier_of("e"), tier_of("d")}),
              testing::ElementsAre(0, 0, 2));
  EXPECT_EQ(store.stats()[0].promotions, 3U);
  EXPECT_EQ(store.stats()[0].demotions, 3U);
  EXPECT_THAT(thrown<UsageError>([&] { store.rescore("t", 2); }), mentions("0 to 1"));
}

}  // namespace
}  // namespace larder::test
