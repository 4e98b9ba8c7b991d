#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/system/workers.hpp"
#include "store/home/object.hpp"

namespace larder::detail {

class Home;

/// A folder of a home.
struct Place {
  std::shared_ptr<Home> home;
  std::string folder;
};

/// The durable level of a store: objects under keys such as `solver/u/0.1`, shared between
/// processes. A change replaces an object whole, so that a crash leaves the old or the new one.
/// Thread-safe. Failures are thrown as `StoreError`.
class Home {
 public:
  /// The bytes of an object, in pieces.
  using Parts = std::initializer_list<ByteView>;
  /// Makes the next version from the current one, which is null if there is none.
  using Change = std::function<Bytes(const Object* current)>;

  struct Listed {
    std::string name;
    bool is_folder = false;
  };

  virtual ~Home() = default;
  virtual std::string name() const = 0;

  /// Whether a folder of it is that folder of this machine.
  virtual bool is_at(const std::string& /*folder*/, const std::filesystem::path& /*path*/) const {
    return false;
  }

  /// Its root as a folder of a home that has what lies around it. Null where that costs requests.
  virtual Place whereabouts() const { return {}; }

  /// The `s3://` address of a key. Empty where it has none.
  virtual std::string url_of(const std::string& /*key*/) const { return ""; }
  bool is_remote() const { return !url_of("").empty(); }
  /// How many keep it busy.
  virtual std::size_t requests_at_once() const { return io_threads; }

  /// Null if there is no such object. The second is for one of which little or nothing is read.
  virtual std::unique_ptr<Object> open(const std::string& key) = 0;
  virtual std::unique_ptr<Object> open_in_parts(const std::string& key) { return open(key); }
  bool has(const std::string& key) { return open_in_parts(key) != nullptr; }
  /// Differs once an object is replaced, or a folder's names change. Empty if it is absent, and
  /// in a remote home.
  virtual std::optional<std::uint64_t> fingerprint_of(const std::string& /*key*/) {
    return std::nullopt;
  }
  /// A folder's fingerprint, which even a change in the same tick of the clock will end. Empty
  /// where that cannot be promised.
  virtual std::optional<std::uint64_t> seal(const std::string& /*folder*/) { return std::nullopt; }
  /// What lies directly under a folder, in no order. The root is "".
  virtual std::vector<Listed> list(const std::string& folder) = 0;
  virtual void read_ahead(const std::string& key) = 0;
  /// From now on, keys that begin so give all that other processes have written.
  virtual void forget_read_ahead(const std::string& /*prefix*/) {}

  virtual void put(const std::string& key, Parts parts) = 0;
  /// For a key that nobody updates meanwhile. It leaves no lock file in the folder.
  virtual void put_unlocked(const std::string& key, Parts parts) { put(key, parts); }
  /// Returns false, and changes nothing, if the key exists.
  virtual bool put_new(const std::string& key, Parts parts) = 0;
  /// No other change to the key, by any process, comes between the reading and the writing. The
  /// change may be called again, even on its own result.
  virtual void update(const std::string& key, const Change& change) = 0;
  /// Shares the bytes where it can. Returns false if `from` is absent; `to` must be.
  virtual bool copy(const std::string& from, const std::string& to) = 0;
  /// Returns whether there was such an object.
  virtual bool remove(const std::string& key) = 0;
  virtual void remove_all(const std::vector<std::string>& keys) {
    for (const std::string& key : keys) remove(key);
  }
  /// Does nothing unless the folder is empty.
  virtual void remove_folder(const std::string& folder) = 0;
  /// Makes every change so far durable. After a failure it can be called again.
  virtual void flush() = 0;

  /// A lock on a file of its own, for other processes to try. The key is empty if none was taken.
  struct TrialLock {
    std::string key;
    std::shared_ptr<void> held;
  };
  virtual TrialLock take_trial_lock() { return {}; }
  /// Whether this process can take it although another has it.
  virtual bool gets_past_lock(const std::string& /*key*/) { return false; }
  /// From now on it writes as where locks fail.
  virtual void distrust_locks() {}

  std::atomic<std::size_t> bytes_read{0};
  std::atomic<std::size_t> bytes_written{0};
};

class FileSystem;

/// The folder is made by the first write.
std::shared_ptr<Home> make_dir_home(const std::filesystem::path& root);
std::shared_ptr<Home> make_dir_home(const std::filesystem::path& root,
                                    std::shared_ptr<FileSystem> files);

}  // namespace larder::detail
