#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "core/bytes.hpp"

namespace larder::detail {

/// One version of an object in a home. It stays the same while it is open.
class Object {
 public:
  virtual ~Object() = default;
  virtual std::size_t size() const = 0;
  virtual void read(std::size_t offset, std::span<std::byte> out) const = 0;
  /// Differs between versions of one key, unless they were written within a tick of the clock.
  virtual std::uint64_t fingerprint() const = 0;

  Bytes read_all() const {
    Bytes bytes(size());
    read(0, bytes);
    return bytes;
  }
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

  /// Null if there is no such object.
  virtual std::unique_ptr<Object> open(const std::string& key) = 0;
  /// What lies directly under a folder, in no order. The root is "".
  virtual std::vector<Listed> list(const std::string& folder) = 0;
  virtual void read_ahead(const std::string& key) = 0;

  virtual void put(const std::string& key, Parts parts) = 0;
  /// Returns false, and changes nothing, if the key exists.
  virtual bool put_new(const std::string& key, Parts parts) = 0;
  /// No other change to the key, by any process, comes between the reading and the writing.
  virtual void update(const std::string& key, const Change& change) = 0;
  /// Shares the bytes where it can. Returns false if `from` is absent; `to` must be.
  virtual bool copy(const std::string& from, const std::string& to) = 0;
  /// Returns whether there was such an object.
  virtual bool remove(const std::string& key) = 0;
  /// Does nothing unless the folder is empty.
  virtual void remove_folder(const std::string& folder) = 0;
  /// Makes every change so far durable. After a failure it can be called again.
  virtual void flush() = 0;

  std::atomic<std::size_t> bytes_read{0};
  std::atomic<std::size_t> bytes_written{0};
};

class FileSystem;

/// The folder is made by the first write.
std::shared_ptr<Home> make_dir_home(const std::filesystem::path& root);
std::shared_ptr<Home> make_dir_home(const std::filesystem::path& root,
                                    std::shared_ptr<FileSystem> files);

}  // namespace larder::detail
