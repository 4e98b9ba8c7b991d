#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include <larder/array/file.hpp>

#include "array/annotations.hpp"
#include "array/geometry/strided.hpp"
#include "store/home/home.hpp"

namespace larder::detail {

/// An array that is only ever read, such as a user's file. Thread-safe.
class Reader {
 public:
  /// Throws `FormatError` for too many axes, or a size that overflows.
  explicit Reader(ArrayInfo info);
  virtual ~Reader() = default;

  const ArrayInfo& info() const { return info_; }

  /// Fills a span that is in bounds, in this machine's byte order.
  virtual void read(const StridedSpan& out) const = 0;
  virtual void read_ahead(const Section& /*section*/) const {}
  /// The extents of the smallest pieces that are cheap to read.
  virtual Axes unit() const { return Axes::all(info_.shape.size(), 1); }
  /// Whether those lie on a grid, and reading part of one costs as much as all of it.
  virtual bool has_chunks() const { return false; }
  /// Of such chunks, so far. Zero where that is not known.
  virtual std::uint64_t decoded_bytes() const { return 0; }
  virtual Annotations annotations() const { return {}; }

  /// Where a section lies in a local file, if it is there exactly as `layout` has it.
  struct InFile {
    const File* file = nullptr;
    std::size_t offset = 0;
  };
  virtual InFile find_in_file(const StridedBox& /*layout*/) const { return {}; }

  /// Whether a read is likely to be no more than a copy in memory.
  virtual bool is_cached() const { return false; }
  /// How many reads keep its storage busy.
  virtual std::size_t requests_at_once() const { return io_threads; }

  /// Empty for zero.
  virtual std::vector<std::byte> fill_value() const { return {}; }
  /// Where elements may differ from the fill value, if that is known.
  virtual std::optional<std::vector<Section>> written() const { return std::nullopt; }

 private:
  ArrayInfo info_;
};

/// Throws `FormatError` for too many axes, or a size that overflows.
void check_readable(const ArrayInfo& info);

/// A fill value that is all zeros is empty.
std::vector<std::byte> without_zeros(std::vector<std::byte> fill);

enum class Convertible : std::uint8_t { no, on_request };

/// `reader` as one of `type` and `rank`, or a `FormatError` that says what `subject` holds instead.
std::shared_ptr<Reader> fit_reader(std::shared_ptr<Reader> reader, const std::string& subject,
                                   ElementType type, std::size_t rank, const FileOptions& options,
                                   Convertible offer = Convertible::on_request);

/// One field of each record. Its own extents become the last axes.
struct Member {
  ElementType type;
  std::size_t offset = 0;
  std::vector<std::size_t> shape{};
  bool swap_bytes = false;
};
std::shared_ptr<Reader> make_member_reader(std::shared_ptr<Reader> records, const Member& member);

/// Elements that lie in a file at even steps.
struct FlatLayout {
  ArrayInfo info;
  std::size_t offset = 0;
  bool swap_bytes = false;
  bool fortran_order = false;
  /// From one first index to the next, in C order. Zero if there is no gap.
  std::size_t record_bytes = 0;
  Annotations annotations{};
};

/// Throws `FormatError` if the file is too short.
std::shared_ptr<Reader> make_flat_reader(std::shared_ptr<Object> file, const FlatLayout& layout);
[[noreturn]] void throw_truncated(std::size_t expected, std::size_t found);

/// `subject` is put before what `from` throws.
std::shared_ptr<Reader> adapt_reader(std::shared_ptr<const ArrayReader> from, std::string subject);

/// Each element is what `map` makes of one of `from`. Both sides are dense.
using ElementMap = std::function<void(ByteView in, std::span<std::byte> out)>;
std::shared_ptr<Reader> make_mapping_reader(std::shared_ptr<Reader> from, ElementType to,
                                            ElementMap map, Annotator annotate = nullptr);

bool can_convert(ElementType from, ElementType to);
std::shared_ptr<Reader> make_converting_reader(std::shared_ptr<Reader> from, ElementType to);

/// A reader of rank 1 as one column.
std::shared_ptr<Reader> make_column_reader(std::shared_ptr<Reader> from);

/// The span must outlive it.
std::shared_ptr<Reader> make_memory_reader(const StridedSpan& span, ElementType type,
                                           Annotations annotations = {});

}  // namespace larder::detail
