#pragma once

#include <map>
#include <mutex>
#include <random>
#include <set>

#include "store/home/file_system.hpp"
#include "support/support.hpp"

namespace larder::test {

/// A disk that remembers, after each call, what had been flushed and what had not. So a test can
/// see what a power cut at that moment might have left.
class CrashingDisk final : public detail::FileSystem {
 public:
  struct Node {
    std::shared_ptr<std::string> bytes;  ///< Null for a folder.
    bool operator==(const Node&) const = default;
  };
  using Names = std::map<Path, Node>;

  struct Moment {
    Names current;
    Names flushed;
    std::set<const std::string*> flushed_bytes;
  };

  enum class Survival : std::uint8_t { nothing_unflushed, names_but_no_bytes, any_mixture };

  explicit CrashingDisk(Path root) : root_(std::move(root)) {}

  std::vector<Moment> moments;

  /// Makes the folder `to` what the disk could hold after a crash at that moment.
  void leave(const Moment& moment, Survival survival, const Path& to, std::mt19937& random) const {
    std::filesystem::remove_all(to);
    std::filesystem::create_directory(to);
    Names all = moment.current;
    all.insert(moment.flushed.begin(), moment.flushed.end());
    for (const auto& [path, unused] : all) {
      const bool kept = survival == Survival::any_mixture
                            ? random() % 2 == 0
                            : survival == Survival::names_but_no_bytes;
      const Names& names = kept ? moment.current : moment.flushed;
      const Path target = to / path.lexically_relative(root_);
      if (!names.contains(path) || !std::filesystem::exists(target.parent_path())) continue;
      if (const auto& bytes = names.at(path).bytes) {
        std::ofstream(target, std::ios::binary) << bytes->substr(
            0, moment.flushed_bytes.contains(bytes.get()) ? bytes->size() : bytes->size() / 2);
      } else {
        std::filesystem::create_directory(target);
      }
    }
  }

  void make_folder(const Path& path) override {
    record([&] {
      FileSystem::make_folder(path);
      now_.current[path] = {};
    });
  }

  void write(const Path& path, detail::Home::Parts parts) override {
    record([&] {
      FileSystem::write(path, parts);
      now_.current[path] = {std::make_shared<std::string>(contents(path))};
    });
  }

  void sync(const Path& path) override {
    record([&] {
      if (now_.current.contains(path) && now_.current[path].bytes)
        now_.flushed_bytes.insert(now_.current[path].bytes.get());
      std::erase_if(now_.flushed,
                    [&](const auto& name) { return name.first.parent_path() == path; });
      for (const auto& name : now_.current) {
        if (name.first.parent_path() == path) now_.flushed.insert(name);
      }
    });
  }

  void rename(const Path& from, const Path& to) override {
    record([&] {
      FileSystem::rename(from, to);
      now_.current[to] = now_.current.extract(from).mapped();
    });
  }

  Linked link(const Path& from, const Path& to) override {
    Linked linked{};
    record([&] {
      linked = FileSystem::link(from, to);
      if (linked == Linked::done) now_.current[to] = now_.current.at(from);
    });
    return linked;
  }

  bool remove(const Path& path) override {
    bool removed = false;
    record([&] {
      removed = FileSystem::remove(path);
      if (removed) now_.current.erase(path);
    });
    return removed;
  }

 private:
  template <class Change>
  void record(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change();
    moments.push_back(now_);
  }

  Path root_;
  std::mutex mutex_;
  Moment now_;
};

}  // namespace larder::test
