
#include <random>

#include <larder/array/file.hpp>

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
      {"PK\x03\x04....", "truncated zip"},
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
  EXPECT_THAT(thrown<FormatError>([&] { describe_file(folder.path()); }), mentions("a folder"));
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

}  // namespace
}  // namespace larder::test
