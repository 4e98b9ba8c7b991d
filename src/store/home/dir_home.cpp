// A home in a folder. A change is written to a draft, flushed, and renamed under the key's lock.

#include <unistd.h>

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <unordered_set>

#include <larder/core/error.hpp>

#include "core/system/file.hpp"
#include "core/system/fork.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/file_system.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

namespace fs = std::filesystem;

class CountedFile final : public FileObject {
 public:
  CountedFile(File file, Home& home) : FileObject(std::move(file)), home_(home) {}

  void read(std::size_t offset, std::span<std::byte> out) const override {
    FileObject::read(offset, out);
    home_.bytes_read += out.size();
  }

 private:
  Home& home_;
};

// A flushed file beside its target, removed unless it takes the target's place.
class Draft {
 public:
  Draft(FileSystem& files, const fs::path& target) : files_(files), path_(draft_beside(target)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    try {
      if (!path_.empty()) files_.remove(path_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): readers ignore drafts.
    }
  }

  const fs::path& path() const { return path_; }

  void write(Home::Parts parts) {
    files_.write(path_, parts);
    files_.sync(path_);
  }
  void rename_to(const fs::path& target) {
    files_.rename(path_, target);
    path_.clear();
  }

 private:
  FileSystem& files_;
  fs::path path_;
};

class DirHome final : public Home {
 public:
  DirHome(const fs::path& root, std::shared_ptr<FileSystem> files)
      : name_("dir:" + printable(root.native())),
        root_(fs::absolute(root / "").parent_path()),
        files_(std::move(files)),
        caches_names_(files_->caches_names(root_)) {}

  ~DirHome() override {
    for (const fs::path& claim : claims_) ::unlink(claim.c_str());
  }

  std::string name() const override { return name_; }

  bool is_at(const std::string& folder, const fs::path& path) const override {
    std::error_code ignored;
    return fs::equivalent(root_ / folder, path, ignored);
  }

  Place whereabouts() const override {
    std::error_code ignored;
    return {make_dir_home("/"), fs::weakly_canonical(root_, ignored).relative_path()};
  }

  std::unique_ptr<Object> open(const std::string& key) override {
    auto file = files_->open(look_up(key));
    return file ? std::make_unique<CountedFile>(std::move(*file), *this) : nullptr;
  }

  std::optional<std::uint64_t> fingerprint_of(const std::string& key) override {
    const fs::path path = look_up(key);
    if (caches_names_) files_->reopen(path);  // It may be a folder, whose time is cached too.
    const auto status = File::status_of(path);
    return status ? std::optional(status->fingerprint) : std::nullopt;
  }

  // Every later change gives it a later time than one in the past.
  std::optional<std::uint64_t> seal(const std::string& folder) override {
    const auto past = fs::file_time_type::clock::now() - std::chrono::seconds(2);
    // Where times are rounded, another process's seal could be the same.
    if (!files_->set_time(root_ / folder, past)) return std::nullopt;
    return fingerprint_of(folder);
  }

  std::vector<Listed> list(const std::string& folder) override {
    renew_names(root_ / folder);
    std::vector<Listed> all;
    std::error_code error;
    for (fs::directory_iterator entry(root_ / folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code gone;
      all.push_back(
          {entry->path().filename(), !entry->is_symlink(gone) && entry->is_directory(gone)});
    }
    if (error && error != std::errc::no_such_file_or_directory &&
        error != std::errc::not_a_directory) {
      throw StoreError(
          concat("cannot list ", quote((root_ / folder).native()), ": ", error.message()));
    }
    return all;
  }

  void read_ahead(const std::string& key) override {
    if (const auto file = File::open_if_present(root_ / key)) file->read_ahead(0, 0);
  }

  void put(const std::string& key, Parts parts) override {
    const fs::path path = prepare(key);
    Draft draft(*files_, path);
    write(draft, parts);
    // Unlocked, it could land between another process's reading and renaming, and be undone.
    const ForkDelay delay;
    const auto held = lock(path);
    draft.rename_to(path);
    note_change(path);
  }

  void put_unlocked(const std::string& key, Parts parts) override {
    const fs::path path = prepare(key);
    Draft draft(*files_, path);
    write(draft, parts);
    files_->set_time(draft.path(), fs::file_time_type::clock::now());
    draft.rename_to(path);
    note_change(path);
  }

  bool put_new(const std::string& key, Parts parts) override {
    const fs::path path = prepare(key);
    if (fs::exists(path)) return false;
    Draft draft(*files_, path);
    write(draft, parts);
    // Inodes are reused and the system's own times are coarse, which would repeat a fingerprint.
    files_->set_time(draft.path(), fs::file_time_type::clock::now());
    const FileSystem::Linked linked = files_->link(draft.path(), path);
    if (linked == FileSystem::Linked::exists) return false;
    if (linked != FileSystem::Linked::done) draft.rename_to(path);
    note_change(path);
    return true;
  }

  void update(const std::string& key, const Change& change) override {
    const fs::path path = prepare(key);
    const ForkDelay delay;
    const auto held = lock(path);
    Draft draft(*files_, path);
    write(draft, {change(open(key).get())});
    draft.rename_to(path);
    note_change(path);
  }

  bool copy(const std::string& from, const std::string& to) override {
    const fs::path path = prepare(to);
    const FileSystem::Linked linked = files_->link(look_up(from), path);
    if (linked == FileSystem::Linked::done) {
      note_change(path);
      return true;
    }
    if (linked == FileSystem::Linked::exists)
      throw StoreError(concat("cannot write ", quote(path.native()), ": it exists"));
    const auto object = open(from);
    if (object) put(to, {object->read_all()});
    return object != nullptr;
  }

  bool remove(const std::string& key) override {
    const bool removed = files_->remove(look_up(key));
    if (removed) note_change(root_ / key);
    return removed;
  }

  void remove_folder(const std::string& folder) override {
    std::error_code ignored;
    if (fs::is_directory(fs::symlink_status(root_ / folder, ignored))) remove(folder);
  }

  void flush() override {
    // One at a time, or a caller could return while another still flushes its folder.
    const std::scoped_lock flushing(flush_mutex_);
    std::map<fs::path, std::uint64_t> changed;
    {
      const std::scoped_lock lock(mutex_);
      changed = changed_;
    }
    for (const auto& [folder, changes] : changed) {
      files_->sync(folder);
      const std::scoped_lock lock(mutex_);
      if (changed_[folder] == changes) changed_.erase(folder);
    }
  }

  // A home that cannot be written has no need of locks.
  TrialLock take_trial_lock() override {
    const auto file = std::make_shared<Draft>(*files_, root_ / "lock");
    try {
      std::shared_ptr<void> held = files_->lock(file->path(), 0);
      if (!held) return {};
      return {file->path().filename(),
              std::make_shared<HeldTrial>(HeldTrial{file, std::move(held)})};
    } catch (const StoreError&) {
      return {};
    }
  }

  bool gets_past_lock(const std::string& key) override { return files_->can_lock(look_up(key), 0); }
  void distrust_locks() override { trusts_locks_ = false; }

 private:
  struct HeldTrial {
    std::shared_ptr<Draft> file;
    std::shared_ptr<void> lock;
  };

  // A folder that seems absent may be hidden by a cached name in the one above.
  bool renew_names(const fs::path& folder) {
    if (!caches_names_ || files_->reopen(folder)) return true;
    return folder.has_relative_path() && renew_names(folder.parent_path()) &&
           files_->reopen(folder);
  }

  // Any read may follow another machine's write: after a lock, a stamp or a barrier.
  fs::path look_up(const std::string& key) {
    fs::path path = root_ / key;
    if (caches_names_) renew_names(path.parent_path());
    return path;
  }

  void write(Draft& draft, Parts parts) {
    draft.write(parts);
    for (const ByteView part : parts) bytes_written += part.size();
  }

  void note_change(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    ++changed_[path.parent_path()];
  }

  // The lock keeps another thread from using a folder whose name is not yet due to be flushed.
  void make_folders(const fs::path& folder) {
    const std::scoped_lock lock(mutex_);
    std::vector<fs::path> missing;
    std::error_code ignored;
    for (fs::path up = folder; !fs::is_directory(up, ignored); up = up.parent_path()) {
      missing.push_back(up);
    }
    for (; !missing.empty(); missing.pop_back()) {
      files_->make_folder(missing.back());
      ++changed_[missing.back().parent_path()];
    }
  }

  fs::path prepare(const std::string& key) {
    fs::path path = look_up(key);
    make_folders(path.parent_path());
    if (is_first_write_in(path.parent_path())) remove_dead_drafts(path.parent_path());
    return path;
  }

  bool is_first_write_in(const fs::path& folder) {
    constexpr std::size_t most_remembered = 10'000;
    const std::scoped_lock lock(mutex_);
    if (written_in_.size() == most_remembered) written_in_.clear();
    return written_in_.insert(folder.native()).second;
  }

  // Needs a `ForkDelay`, or a child could keep the lock of a parent that is killed.
  std::shared_ptr<void> lock(const fs::path& path) {
    const fs::path parent = path.parent_path();
    const fs::path folder = parent.filename() == private_name ? parent : parent / private_name;
    make_folders(folder);
    const std::uint32_t byte = crc32c_of(bytes_of(path.filename().native())) >> 1;
    if (auto held = trusts_locks_ ? files_->lock(folder / "lock", byte) : nullptr) return held;
    claim_alone(folder / "writer");
    return std::make_shared<std::unique_lock<Mutex>>(unshared_[byte % unshared_.size()]);
  }

  // Without locks, the first store to write in a folder has it to itself until it closes.
  void claim_alone(const fs::path& claim) {
    const std::scoped_lock lock(claims_mutex_);
    renew_names(claim.parent_path());
    if (claims_.contains(claim) && fs::exists(claim)) return;
    for (bool retried = false;; retried = true) {
      if (const auto file = File::create_new(claim)) {
        claims_.insert(claim);
        file->write(0, bytes_of(this_process()));
        return;
      }
      const auto found = open(claim.lexically_relative(root_));
      const std::string writer = found ? std::string(text_of(found->read_all())) : "";
      if (retried || (found && !has_ended(writer))) {
        throw StoreError(
            concat("cannot share writes with the process ", quote(writer),
                   ": locks do not work on this file system. Mount it with locks that all "
                   "machines see (tuneUseGlobalFileLocks on BeeGFS), or remove ",
                   quote(claim.native()), " if that process has ended"));
      }
      if (found) ::unlink(claim.c_str());
    }
  }

  std::string name_;
  fs::path root_;
  std::shared_ptr<FileSystem> files_;
  bool caches_names_;
  std::atomic<bool> trusts_locks_{true};

  Mutex flush_mutex_;
  Mutex mutex_;
  std::map<fs::path, std::uint64_t> changed_;  ///< Folders to flush, with their counts of changes.
  std::unordered_set<std::string> written_in_;

  Mutex claims_mutex_;
  std::set<fs::path> claims_;
  std::array<Mutex, 16> unshared_;
  ForkHook on_fork_{{.in_child = [this] { claims_.clear(); }}};  ///< They stay the parent's.
};

}  // namespace

std::shared_ptr<Home> make_dir_home(const fs::path& root, std::shared_ptr<FileSystem> files) {
  return std::make_shared<DirHome>(root, std::move(files));
}

std::shared_ptr<Home> make_dir_home(const fs::path& root) {
  return make_dir_home(root, std::make_shared<FileSystem>());
}

}  // namespace larder::detail
