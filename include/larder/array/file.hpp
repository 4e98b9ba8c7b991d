#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <larder/array/annotations.hpp>
#include <larder/array/element_type.hpp>
#include <larder/array/section.hpp>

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
  /// Which array of an HDF5, netCDF or `.npz` file or a Zarr group, such as `fields/u`. It may be
  /// left out where there is only one.
  std::string dataset{};

  /// With a type or a shape, the file is raw elements from `offset` on. The type defaults to the
  /// View's, and the shape to one axis that fills the file.
  ElementType type{};
  std::vector<std::size_t> shape{};
  std::size_t offset = 0;
  bool big_endian = false;
  bool fortran_order = false;

  /// Gives what packed values stand for, and NaN for missing ones, by the attributes
  /// `scale_factor`, `add_offset`, `_FillValue`, `missing_value` and `_Unsigned`. Reals suit a View
  /// of `float` or `double`. Without it, values are as stored, and such an attribute gets a
  /// warning.
  bool decode = false;
  /// Which field of the records in a `.npy`, Zarr or HDF5 array, such as `position.x`.
  std::string field{};
  /// Without a `field`, lets the records of a `.npy` array be read whole, as opaque elements.
  bool whole_records = false;
};

/// What an array file holds. The format is recognised by content; see docs/files.md. Throws
/// `FormatError` or `StoreError`, naming the file and the cause.
ArrayInfo describe_file(const std::filesystem::path& path);
ArrayInfo describe_file(const std::filesystem::path& path, const FileOptions& options);

/// The names of the arrays in a file or a Zarr group, sorted. A file of one unnamed array has "".
std::vector<std::string> list_datasets(const std::filesystem::path& path);

/// An array in a format of your own. Any number of threads call it at once, while kernels wait for
/// them, so it must not call Kokkos or a GPU runtime. What it throws is reported with the page.
class ArrayReader {
 public:
  virtual ~ArrayReader() = default;
  virtual ArrayInfo info() const = 0;
  /// Fills `out` with a section that is in bounds, in C order and this machine's byte order.
  virtual void read(const Section& section, std::span<std::byte> out) const = 0;
  /// The extents of the pieces that are cheapest to read whole, if there are such.
  virtual std::vector<std::size_t> chunk_shape() const { return {}; }
  virtual Annotations annotations() const { return {}; }
};

/// Returns null for a file that is not of its format.
using FormatOpener =
    std::function<std::unique_ptr<ArrayReader>(const std::filesystem::path&, const FileOptions&)>;

/// Has `open_file` and `describe_file` try `opener` before the formats that they know, from any
/// thread. It replaces an earlier one of that name, and an empty one removes it.
void register_format(const std::string& name, FormatOpener opener);

}  // namespace larder
