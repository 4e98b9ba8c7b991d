// A program that calls HDF5 itself. It stands in for a build of HDF5 without thread safety, and for
// a file system without locks, by defining some functions in the place of the libraries' own.

#include <dlfcn.h>
#include <fcntl.h>
#include <hdf5.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <future>
#include <thread>

#include <larder/array/hdf5.hpp>

#include "array/formats/array_file.hpp"
#include "support/support.hpp"

namespace {

bool claims_thread_safety = false;
int error_of_locks = 0;
std::atomic<int> threads_reading{0};
std::atomic<bool> reads_have_met{false};

}  // namespace

extern "C" herr_t H5is_library_threadsafe(hbool_t* is_safe) {
  *is_safe = claims_thread_safety;
  return 0;
}

extern "C" herr_t H5Dread(hid_t dataset, hid_t type, hid_t wanted, hid_t stored, hid_t transfer,
                          void* out) {
  const auto next = reinterpret_cast<decltype(&H5Dread)>(::dlsym(RTLD_NEXT, __func__));
  if (++threads_reading > 1) reads_have_met = true;
  std::this_thread::yield();
  const herr_t result = next(dataset, type, wanted, stored, transfer, out);
  --threads_reading;
  return result;
}

extern "C" int flock(int descriptor, int operation) noexcept {
  if (error_of_locks == 0) return static_cast<int>(::syscall(SYS_flock, descriptor, operation));
  errno = error_of_locks;
  return -1;
}

namespace larder::test {
namespace {

using Values = std::array<int, 3>;
constexpr Values values{7, 8, 9};

class Hdf5 : public testing::Test {
 protected:
  Hdf5() {
    const hsize_t extent = values.size();
    const hid_t file = H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, &extent, nullptr);
    const hid_t dataset =
        H5Dcreate2(file, "x", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
    for (const hid_t id : {dataset, space, file}) H5Idec_ref(id);
  }

  Values read_by_program() const {
    Values found{};
    const hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(file, "x", H5P_DEFAULT);
    H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, found.data());
    for (const hid_t id : {dataset, file}) H5Idec_ref(id);
    return found;
  }

  static Values read_by(const detail::Reader& reader) {
    Values found{};
    reader.read({{{{0}, {values.size()}}, {sizeof found[0]}, sizeof found[0]},
                 std::as_writable_bytes(std::span(found)).data()});
    return found;
  }

  // The status is the number of messages.
  [[noreturn]] void open_twice_and_exit() const {
    const CapturedMessages messages;
    describe_file(path);
    describe_file(path);
    for (const std::string& line : messages.lines) std::cerr << line << '\n';
    std::_Exit(static_cast<int>(messages.lines.size()));
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "x.h5";
};

// The module is loaded once, so each of these has a process of its own, before the other tests.
using Hdf5DeathTest = Hdf5;

TEST_F(Hdf5DeathTest, SharingAnUnsafeLibraryGetsOneWarning) {
  EXPECT_EXIT(open_twice_and_exit(), testing::ExitedWithCode(1), "not thread-safe.*Hdf5Lock");
}

TEST_F(Hdf5DeathTest, ASafeLibraryOrAProgramThatLocksGetsNone) {
  EXPECT_EXIT((claims_thread_safety = true, open_twice_and_exit()), testing::ExitedWithCode(0), "");
  EXPECT_EXIT((Hdf5Lock(), open_twice_and_exit()), testing::ExitedWithCode(0), "");
}

TEST_F(Hdf5, TheProgramAndLarderTakeTurns) {
  constexpr int rounds = 200;
  const auto reader = detail::open_reader(path, {.dataset = "x"});
  const auto read_on = [&] {
    for (int round = 0; round < rounds; ++round) EXPECT_EQ(read_by(*reader), values);
  };
  {
    const std::jthread one(read_on);
    const std::jthread other(read_on);
    for (int round = 0; round < rounds; ++round) {
      const Hdf5Lock lock;
      EXPECT_EQ(read_by_program(), values);
    }
  }
  EXPECT_FALSE(reads_have_met);
}

TEST_F(Hdf5, AReadThatTheProgramHoldsUpNamesTheLock) {
  const ScopedSettings impatient({.paging_timeout = 0.01});
  const auto reader = detail::open_reader(path, {.dataset = "x"});
  const auto read_on_another_thread = [&] {
    return std::async(std::launch::async, [&] { return read_by(*reader); }).get();
  };
  {
    const Hdf5Lock lock;
    EXPECT_THAT(thrown<StoreError>(read_on_another_thread), mentions("Hdf5Lock"));
    EXPECT_EQ(read_by(*reader), values);
  }
  EXPECT_EQ(read_on_another_thread(), values);
}

TEST_F(Hdf5, AFailedFileLockNamesTheVariable) {
  if (std::getenv("HDF5_USE_FILE_LOCKING") != nullptr)
    GTEST_SKIP() << "HDF5_USE_FILE_LOCKING is set";
  constexpr int not_supported_in_kernel = 524;
  for (const int error : {ENOLCK, not_supported_in_kernel}) {
    error_of_locks = error;
    const auto advice = mentions("x.h5", "no locks", "HDF5_USE_FILE_LOCKING=FALSE");
    EXPECT_THAT(thrown<FormatError>([&] { describe_file(path); }), advice);
    EXPECT_THAT(thrown<FormatError>([&] { list_datasets(path); }), advice);
  }
  error_of_locks = 0;
  const int writer = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  ASSERT_EQ(::flock(writer, LOCK_EX), 0);
  EXPECT_THAT(thrown<FormatError>([&] { describe_file(path); }),
              mentions("open for writing", "HDF5_USE_FILE_LOCKING"));
  ::close(writer);
  EXPECT_THAT(describe_file(path).shape, testing::ElementsAre(values.size()));
}

}  // namespace
}  // namespace larder::test
