#pragma once

#include <zip.h>

#include "core/system/fork.hpp"
#include "store/home/object.hpp"

namespace larder::detail::zip {

/// A zip file, through libzip. Thread-safe: each user borrows a handle of its own.
class Archive {
 public:
  explicit Archive(std::shared_ptr<Object> file) : file_(std::move(file)) {}

  struct Member {
    std::string name;
    std::uint64_t index = 0;
    std::size_t size = 0;
    bool is_stored = false;  ///< Not compressed, so any part can be read alone.
  };
  std::vector<Member> members();

  class Handle;

  /// The bytes of a member in order. The archive must outlive it.
  class Stream {
   public:
    Stream(Archive& archive, Member member);
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream();

    std::size_t position() const { return position_; }
    /// For a member that is stored.
    void seek(std::size_t offset);
    /// Reaching the end from the start checks the size and the checksum.
    void read(std::span<std::byte> out);

   private:
    [[noreturn]] void fail(std::string_view cause);

    Archive& archive_;
    Member member_;
    std::unique_ptr<Handle> handle_;
    zip_file_t* file_ = nullptr;
    std::size_t position_ = 0;
    bool has_skipped_ = false;
  };

 private:
  std::unique_ptr<Handle> borrow();
  void give_back(std::unique_ptr<Handle> handle);

  std::shared_ptr<Object> file_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Handle>> idle_;
};

/// A `zip_t` that reads through an `Object`, for one thread at a time.
class Archive::Handle {
 public:
  explicit Handle(const Object& file);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { zip_discard(zip_); }

  zip_t* get() const { return zip_; }
  /// Throws what the file threw under the library, if it did.
  void rethrow();

 private:
  zip_int64_t serve(void* data, zip_uint64_t length, zip_source_cmd_t command);

  const Object& file_;
  std::size_t offset_ = 0;
  zip_error_t error_{};
  std::exception_ptr thrown_;
  zip_t* zip_ = nullptr;
};

}  // namespace larder::detail::zip
