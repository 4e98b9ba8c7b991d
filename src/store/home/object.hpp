#pragma once

#include <array>
#include <memory>

#include <larder/core/error.hpp>

#include "core/bytes.hpp"
#include "core/run_set.hpp"
#include "core/system/file.hpp"

namespace larder::detail {

/// One version of a file, or of an object in a home. Thread-safe.
class Object {
 public:
  /// A remote object cannot be held open. Reading it throws this once another version has come.
  class Replaced : public StoreError {
   public:
    using StoreError::StoreError;
  };

  virtual ~Object() = default;
  virtual std::size_t size() const = 0;
  virtual void read(std::size_t offset, std::span<std::byte> out) const = 0;
  /// Says that exactly this run will be read soon.
  virtual void read_ahead(Run /*run*/) const {}
  /// Differs between versions of one key, if `checked` ends in a checksum.
  virtual std::uint64_t fingerprint(Run checked) const = 0;
  /// Throws `FormatError` if it has a checksum of its own, and fails that.
  virtual void verify() const {}
  /// Whether each read may be a request over a network.
  virtual bool is_remote() const { return false; }

  /// Null unless it is a local file.
  virtual const File* file() const { return nullptr; }

  Bytes read_all() const {
    Bytes bytes(size());
    read(0, bytes);
    return bytes;
  }
};

/// Calls `read`, which opens an object, again while that is replaced under it.
template <class Read>
auto until_unreplaced(const Read& read) {
  for (int tries_left = 32;; --tries_left) {
    try {
      return read();
    } catch (const Object::Replaced&) {
      if (tries_left == 0) throw;
    }
  }
}

class MemoryObject final : public Object {
 public:
  explicit MemoryObject(Bytes bytes) : bytes_(std::move(bytes)) {}
  std::size_t size() const override { return bytes_.size(); }
  std::uint64_t fingerprint(Run /*checked*/) const override { return 0; }
  void read(std::size_t offset, std::span<std::byte> out) const override {
    std::copy_n(bytes_.data() + offset, out.size(), out.data());
  }

 private:
  Bytes bytes_;
};

class FileObject : public Object {
 public:
  explicit FileObject(File file) : file_(std::move(file)), status_(file_.status()) {}

  std::size_t size() const override { return status_.size; }
  // The checksum tells apart versions that were written within a tick of the clock.
  std::uint64_t fingerprint(Run checked) const override {
    std::array<std::byte, 8> tail{};
    const std::span last = std::span(tail).first(std::min(checked.size(), tail.size()));
    read(checked.end - last.size(), last);
    return status_.fingerprint ^ read_little_endian(tail);
  }
  void read(std::size_t offset, std::span<std::byte> out) const override {
    file_.read(offset, out);
  }
  void read_ahead(Run run) const override { file_.read_ahead(run.begin, run.size()); }
  const File* file() const override { return &file_; }

 private:
  File file_;
  File::Status status_;
};

}  // namespace larder::detail
