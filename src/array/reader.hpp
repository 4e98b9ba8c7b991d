#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include <larder/array/file.hpp>

#include "core/file.hpp"

namespace larder::detail {

/// An array in a user's file, which is only ever read. Thread-safe.
class Reader {
 public:
  explicit Reader(ArrayInfo info) : info_(std::move(info)) {}
  virtual ~Reader() = default;

  const ArrayInfo& info() const { return info_; }

  /// Fills `out` with whole rows, in C order and this machine's byte order. A row is all the
  /// elements that share a first index.
  virtual void read(std::size_t first_row, std::size_t rows, std::span<std::byte> out) const = 0;
  virtual void read_ahead(std::size_t first_row, std::size_t rows) const noexcept = 0;

 private:
  ArrayInfo info_;
};

/// Recognises a file's format by its content.
std::unique_ptr<Reader> open_reader(const std::filesystem::path& path);

/// A reader of `type` and `rank`, or a `FormatError` that says what the file holds instead.
std::unique_ptr<Reader> open_reader(const std::filesystem::path& path, ElementType type,
                                    std::size_t rank, const FileOptions& options);

/// Elements that lie side by side in a file.
struct FlatLayout {
  ArrayInfo info;
  std::size_t offset = 0;
  bool swap_bytes = false;
  bool fortran_order = false;
};

std::unique_ptr<Reader> make_flat_reader(File file, FlatLayout layout);

bool can_convert(ElementType from, ElementType to);
std::unique_ptr<Reader> make_converting_reader(std::unique_ptr<Reader> from, ElementType to);

}  // namespace larder::detail
