#include <cmath>
#include <random>

#include "array/array.hpp"
#include "core/text.hpp"
#include "support/support.hpp"

namespace larder::test {
namespace {

std::string npy(const std::string& dictionary, std::size_t data_bytes = 0) {
  return std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(dictionary.size() % 256) +
         static_cast<char>(dictionary.size() / 256) + dictionary + std::string(data_bytes, '\0');
}

std::string npy_of(const std::string& type, const std::string& shape, std::size_t data_bytes = 0) {
  return npy("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", data_bytes);
}

TEST(Npy, NamesWhatIsWrongWithAFile) {
  const TemporaryFolder folder;
  const std::vector<std::pair<std::string, const char*>> cases{
      {"", "empty"},
      {"\x93NUM", "truncated"},
      {"1,2,3\n", "not a .npy file"},
      {"PK\x03\x04....", "unzip"},
      {npy_of("'<f8'", "(3,)", 23), "expected 89 bytes, found 88"},
      {npy_of("'<f8'", "(4294967296, 4294967296)"), "overflows"},
      {npy_of("'<f8'", "(99999999999999999999,)"), "overflows"},
      {npy_of("'<f8'", "(-1,)"), "damaged"},
      {npy_of("'|O'", "(1,)"), "'|O' is not a number type"},
      {npy_of("'<U3'", "(1,)"), "not a number type"},
      {npy_of("[('a', '<f8')]", "(1,)"), "structured dtype"},
      {npy("{'descr': '<f8'}"), "lacks"},
      {std::string("\x93NUMPY\x02\0\xff\xff\xff\xff", 12), "limit"},
      {std::string("\x93NUMPY\x04\0\0\0", 10), "version 4"}};
  for (const auto& each : cases) {
    EXPECT_THAT(thrown<FormatError>([&] { describe_file(folder.write("bad.npy", each.first)); }),
                mentions("bad.npy", each.second));
  }
  EXPECT_THAT(thrown<StoreError>([&] { describe_file(folder.path()); }), mentions("a folder"));
}

TEST(Npy, ReadsHeadersAsOtherWritersSpellThem) {
  const TemporaryFolder folder;
  const auto path = folder.write(
      "no ending", npy("{ \"shape\":(2L,3L) ,\"fortran_order\":True,\"descr\":\">u2\"}\n", 12));
  EXPECT_EQ(describe_file(path).type.name(), "uint16");
  EXPECT_THAT(describe_file(path).shape, testing::ElementsAre(2, 3));
}

TEST(Npy, ADamagedHeaderIsRefusedOrFitsItsFile) {
  const TemporaryFolder folder;
  const std::string good = npy_of("'<f8'", "(2, 3)", 48);
  std::mt19937 random(5);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes = good;
    bytes[random() % (good.size() - 48)] = "0189(),'\0 {}:L\xff"[random() % 15];
    try {
      const ArrayInfo info = describe_file(folder.write("x.npy", bytes));
      EXPECT_LE(detail::array_bytes("", info.shape, info.type.bytes), bytes.size());
    } catch (const FormatError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

void expect_sums(const std::filesystem::path& path, const std::vector<std::string_view>& row) {
  const std::size_t rank = describe_file(path).shape.size();
  auto reader = detail::open_reader(path, element_type_of<double>(), rank, {.convert = true});
  const ArrayInfo info = reader->info();
  const detail::Array array(
      {.name = path, .info = info, .page_bytes = 1000, .source = std::move(reader)});
  std::vector<double> values(array.bytes() / sizeof(double));
  const auto bytes = std::as_writable_bytes(std::span(values));
  for (std::size_t page = 0; page < array.page_count(); ++page) {
    array.read(page, 0, bytes.subspan(page * array.page_bytes(), array.bytes_of(page)));
  }
  double sum = 0;
  double weighted = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    sum += values[i];
    weighted += values[i] * static_cast<double>(i % 251 + 1);
  }
  const double tolerance = 1e-9 * std::stod(std::string(row[7]));
  EXPECT_EQ(describe_file(path).type.name(), row[2]);
  EXPECT_NEAR(sum, std::stod(std::string(row[5])), tolerance);
  EXPECT_NEAR(weighted, std::stod(std::string(row[6])), tolerance);
}

TEST(Npy, ReadsTheSampleFiles) {
  const std::filesystem::path samples = SAMPLE_DATA;
  std::ifstream table(samples / "expected.tsv");
  if (!table) GTEST_SKIP() << "there are no sample files in " << samples;
  int files = 0;
  for (std::string line; std::getline(table, line);) {
    const auto row = detail::split(line, "\t");
    if (detail::lowercase(row[0]).find(".np") == std::string::npos) continue;
    SCOPED_TRACE(line);
    ++files;
    if (row[8].empty()) {
      expect_sums(samples / row[0], row);
    } else {
      EXPECT_THROW(describe_file(samples / row[0]), FormatError);
    }
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace larder::test
