#include <larder/store/store.hpp>

#include <map>
#include <random>
#include <thread>

#include "support/faulty_store.hpp"
#include "support/support.hpp"

namespace larder::test {
namespace {

std::string text_of(const std::optional<Blob>& blob) {
  if (!blob) return "(absent)";
  return blob->empty() ? ""
                       : std::string(reinterpret_cast<const char*>(blob->data()), blob->size());
}

void patch_blob(const Store& store, std::size_t size, std::size_t offset, const std::string& text) {
  const detail::Run run{offset, offset + text.size()};
  store.tiers()->tag("t")->patch(0, {size, {&run, 1}, detail::bytes_of(text).data()},
                                 [](std::span<std::byte> /*bytes*/) {});
}

TEST(Store, KeepsEachSpellingOfANumberApart) {
  std::vector<std::string> names{"",
                                 "0",
                                 "00",
                                 "7",
                                 "07",
                                 "+7",
                                 "-7",
                                 "7 ",
                                 "7x",
                                 "10",
                                 "18446744073709551614",
                                 "18446744073709551615",
                                 "18446744073709551616"};
  const Store store = Store::open("ram:1M");
  for (const std::string& name : names) store.put("t", name, "of " + name);
  std::ranges::sort(names);
  EXPECT_EQ(store.list("t"), names);
  for (const std::string& name : names) {
    const Blob blob = store.get("t", name).value();
    EXPECT_EQ(detail::text_of({blob.data(), blob.size()}), "of " + name);
  }
  EXPECT_EQ(store.tiers()->tag("t")->find(10)->size(), 5U);
}

TEST(Store, MatchesAMapAcrossTiers) {
  const TemporaryFolder folder;
  const Store store = Store::open(" RAM : 20 kB , spill:" + folder.path().string() + ":1MiB");
  std::map<std::string, std::string> model;
  std::mt19937 random(3);
  for (int step = 0; step < 3000; ++step) {
    const std::string name = "../" + std::to_string(random() % 40);
    ASSERT_EQ(text_of(store.get("t", name)), model.contains(name) ? model[name] : "(absent)");
    if (random() % 4 == 0) {
      ASSERT_EQ(store.erase("t", name), model.erase(name) == 1);
    } else {
      store.put("t", name, model[name] = std::string(random() % 5000, static_cast<char>(step)));
    }
  }
  std::size_t bytes = 0;
  for (const auto& [name, text] : model) bytes += text.size();
  const auto tiers = store.stats();
  EXPECT_EQ(tiers[0].used + tiers[1].used, bytes);
  EXPECT_LE(tiers[0].used, 20'000U);
  EXPECT_GT(tiers[0].blobs * tiers[1].blobs, 0U);
  EXPECT_EQ(store.list("t").size(), model.size());
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  store.erase("t");
  EXPECT_EQ(store.stats()[1].used, 0U);
}

TEST(Store, ALentVersionNeverChanges) {
  std::optional<Blob> lent;
  {
    const Store store = Store::open("ram:3");
    store.put("t", "0", std::string("old"));
    lent = store.get("t", "0");
    const std::string patch = "X";
    patch_blob(store, 3, 1, patch);
    EXPECT_EQ(text_of(store.get("t", "0")), "oXd");
  }
  EXPECT_EQ(text_of(lent), "old");
}

TEST(Store, NoReaderSeesATornVersion) {
  const Store store = Store::open("ram:1MiB");
  const std::jthread writer([&](const std::stop_token& stop) {
    for (char letter = 0; !stop.stop_requested(); letter ^= 1) {
      const std::string page(64 * KiB, letter);
      patch_blob(store, page.size(), 0, page);
    }
  });
  for (int seen = 0; seen < 2000;) {
    const auto blob = store.get("t", "0");
    if (!blob) continue;
    ASSERT_EQ((*blob)[0], (*blob)[blob->size() - 1]);
    ++seen;
  }
}

TEST(Store, WhenFullKeepsTheOldVersion) {
  const Store store = Store::open("ram:10");
  store.put("t", "0", std::string("kept"));
  EXPECT_THAT(thrown<StoreError>([&] { store.put("t", "0", std::string(11, 'x')); }),
              mentions("'t'", "ram is full"));
  EXPECT_THROW(store.put("t", "1", std::string(7, 'x')), StoreError);
  EXPECT_EQ(text_of(store.get("t", "0")), "kept");
  EXPECT_THAT(store.list("t"), testing::ElementsAre("0"));
}

TEST(Store, AFullDiskIsNamedAndPasses) {
  const Store store = Store::open("spill");
  const std::string page(8 * KiB, 'x');
  std::string complaint;
  {
    const FullDisk full(4 * KiB);
    complaint = thrown<StoreError>([&] { store.put("t", "0", page); });
  }
  EXPECT_THAT(complaint, mentions("spill:", "File too large"));
  store.put("t", "0", page);
  EXPECT_EQ(text_of(store.get("t", "0")), page);
}

TEST(Store, FailedIsNotAbsent) {
  const FaultyStore faulty;
  faulty.store.put("t", "0", std::string("x"));
  faulty.disk->failing_reads = 1;
  EXPECT_THAT(thrown<StoreError>([&] { faulty.store.get("t", "0"); }),
              mentions("faulty", "Input/output"));
}

TEST(Store, NamesTheMalformedTier) {
  const std::vector<std::pair<const char*, const char*>> cases{{"", "''"},
                                                               {"ram:1G,,spill", "''"},
                                                               {"rom:1G", "'rom:1G'"},
                                                               {"ram:", "not a size"},
                                                               {"ram:lots", "'lots'"},
                                                               {"ram:1e30", "overflows"},
                                                               {"spill:", "FOLDER"},
                                                               {"spill:/tmp:big", "'big'"},
                                                               {"ram:1G spill", "'1G spill'"}};
  for (const auto& each : cases) {
    EXPECT_THAT(thrown<UsageError>([&] { Store::open(each.first); }),
                mentions("malformed", each.second));
  }
  EXPECT_THAT(thrown<StoreError>([] { Store::open("spill:/no/such/folder:1G"); }),
              mentions("/no/such/folder", "No such file"));
}

TEST(Store, TemporaryFollowsTheSetting) {
  EXPECT_EQ(Store::temporary().stats().size(), 2U);
  const ScopedSettings small({.store = "ram:5"});
  EXPECT_EQ(Store::temporary().stats().at(0).capacity, 5U);
}

}  // namespace
}  // namespace larder::test
