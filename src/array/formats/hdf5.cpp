// Loads the HDF5 module, and has Larder's threads and the program's take turns in the library.

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <set>

#include <larder/array/hdf5.hpp>
#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>
#include <larder/core/settings.hpp>

#include "array/formats/hdf5_module.hpp"
#include "core/immortal.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/s3_module.hpp"

namespace larder {
namespace detail {
namespace {

struct Hdf5Turns {
  std::recursive_timed_mutex mutex;
  std::atomic<int> held_by_program{0};
  std::atomic<bool> is_known_to_program{false};
  const Hdf5Module* module = nullptr;
};

// The program may hold its lock while it waits for this very read. It gives up before a team that
// waits for it does, so that the error names the cause.
std::unique_lock<std::recursive_timed_mutex> take_hdf5_turn() {
  auto& turns = immortal<Hdf5Turns>();
  const std::chrono::duration<double> patience(std::min(0.7 * settings().paging_timeout, 1e9));
  std::unique_lock lock(turns.mutex, std::defer_lock);
  while (!lock.try_lock_until(std::chrono::system_clock::now() + patience)) {
    if (turns.held_by_program == 0) continue;
    throw StoreError(
        "an HDF5 file cannot be read while another thread holds a larder::Hdf5Lock; hold it around "
        "calls to HDF5 alone, or raise LARDER_PAGING_TIMEOUT");
  }
  return lock;
}

#ifdef LARDER_HDF5_MODULE
std::set<ElfW(Addr)> loaded_libraries() {
  std::set<ElfW(Addr)> bases;
  const auto note = [](dl_phdr_info* library, std::size_t /*size*/, void* all) {
    static_cast<std::set<ElfW(Addr)>*>(all)->insert(library->dlpi_addr);
    return 0;
  };
  ::dl_iterate_phdr(note, &bases);
  return bases;
}

// A library that was there before the module is one that the program uses too.
const Hdf5Module* load_hdf5() {
  const auto before = loaded_libraries();
  const auto* const module =
      static_cast<const Hdf5Module*>(load_module(LARDER_HDF5_MODULE, hdf5_module_symbol));
  const void* const unsafe = module->unsafe_library();
  Dl_info library{};
  void* map = nullptr;
  if (unsafe != nullptr && !immortal<Hdf5Turns>().is_known_to_program &&
      ::dladdr1(unsafe, &library, &map, RTLD_DL_LINKMAP) != 0 &&
      before.contains(static_cast<const link_map*>(map)->l_addr)) {
    say(concat("this program and Larder's threads share ", quote(library.dli_fname),
               ", which is not thread-safe; hold a larder::Hdf5Lock around the program's calls to "
               "HDF5 and netCDF, or use an HDF5 that was built thread-safe"));
  }
  return module;
}
#else
const Hdf5Module* load_hdf5() {
  throw FormatError(
      "it is an HDF5 or netCDF-4 file, and this Larder was built without HDF5; install libhdf5-dev "
      "and build it again");
}
#endif

// Needs the turn.
const Hdf5Module& hdf5_module_for(const std::filesystem::path& path) {
  if (is_s3_url(path.native()))
    throw FormatError("HDF5 and netCDF-4 are read from local files alone; download it first");
  const Hdf5Module*& module = immortal<Hdf5Turns>().module;
  if (module == nullptr) module = load_hdf5();
  return *module;
}

template <class Owner>
void release_in_turn(Owner& owner) {
  const std::scoped_lock lock(immortal<Hdf5Turns>().mutex);
  owner.reset();
}

class ReaderInTurns final : public Reader {
 public:
  ReaderInTurns(std::shared_ptr<Reader> reader, std::string subject)
      : Reader(reader->info()), reader_(std::move(reader)), subject_(std::move(subject)) {}
  ~ReaderInTurns() override { release_in_turn(reader_); }

  // The module has these at hand, and asks the library nothing.
  Axes unit() const override { return reader_->unit(); }
  bool has_chunks() const override { return reader_->has_chunks(); }
  Annotations annotations() const override { return reader_->annotations(); }
  std::vector<std::byte> fill_value() const override { return reader_->fill_value(); }

  std::optional<std::vector<Section>> written() const override {
    const auto turn = take_hdf5_turn();
    return reader_->written();
  }

  void read(const StridedSpan& out) const override {
    const auto turn = take_hdf5_turn();
    try {
      reader_->read(out);
    } catch (const FormatError& error) {
      throw FormatError(concat("cannot read ", subject_, ": ", printable(error.what())));
    }
  }

 private:
  std::shared_ptr<Reader> reader_;
  std::string subject_;
};

class FileInTurns final : public ArrayFile {
 public:
  explicit FileInTurns(const std::filesystem::path& path) : subject_(quote(path.native())) {
    const auto turn = take_hdf5_turn();
    file_ = hdf5_module_for(path).open(path);
  }
  ~FileInTurns() override { release_in_turn(file_); }

  std::vector<std::string> names() const override {
    const auto turn = take_hdf5_turn();
    return file_->names();
  }
  std::map<std::string, Attributes> groups() const override {
    const auto turn = take_hdf5_turn();
    return file_->groups();
  }
  std::optional<TextArray> read_text(const std::string& name) const override {
    const auto turn = take_hdf5_turn();
    return file_->read_text(name);
  }
  std::shared_ptr<Reader> open(const std::string& name, const std::string& field,
                               Reading reading) const override {
    const auto turn = take_hdf5_turn();
    std::shared_ptr<Reader> reader = file_->open(name, field, reading);
    return reader ? std::make_shared<ReaderInTurns>(std::move(reader), subject_) : nullptr;
  }

 private:
  std::string subject_;
  std::unique_ptr<ArrayFile> file_;
};

}  // namespace

std::unique_ptr<ArrayFile> make_hdf5_file(const std::filesystem::path& path) {
  return std::make_unique<FileInTurns>(path);
}

}  // namespace detail

Hdf5Lock::Hdf5Lock() {
  auto& turns = detail::immortal<detail::Hdf5Turns>();
  turns.is_known_to_program = true;
  turns.mutex.lock();
  ++turns.held_by_program;
}

Hdf5Lock::~Hdf5Lock() {
  auto& turns = detail::immortal<detail::Hdf5Turns>();
  --turns.held_by_program;
  turns.mutex.unlock();
}

}  // namespace larder
