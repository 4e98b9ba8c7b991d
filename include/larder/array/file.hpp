#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include <larder/array/element_type.hpp>

namespace larder {

struct ArrayInfo {
  ElementType type;
  std::vector<std::size_t> shape;
};

/// How `open_file` reads a file.
struct FileOptions {
  /// Lets a View of `float` or `double` read any real, integer or boolean file. Without it, the
  /// file must hold the View's own type.
  bool convert = false;
  /// Lets a View of rank 2 read a file of rank 1 as one column.
  bool as_column = false;
};

/// What an array file holds. The format is recognised by content; `.npy` is the one supported.
/// Throws `FormatError` or `StoreError`, naming the file and the cause.
ArrayInfo describe_file(const std::filesystem::path& path);

}  // namespace larder
