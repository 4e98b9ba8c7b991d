#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace larder {

/// The base of every exception of Larder's but `OutOfMemory`.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument, a setting or an order of calls that cannot work. Nothing was changed.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// A file that is damaged, or that does not hold what was asked for.
class FormatError : public Error {
 public:
  using Error::Error;
};

/// A store that is full, or a file operation that failed.
class StoreError : public Error {
 public:
  using Error::Error;
};

/// A failure of a paged View, in a kernel or on the host.
class PagingError : public Error {
 public:
  using Error::Error;
};

/// A budget, a pool's limit or the memory itself refused an allocation.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // A string that is copied without throwing.
};

}  // namespace larder
