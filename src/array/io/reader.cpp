// Readers that wrap other readers, or memory.

#include "array/io/reader.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "array/io/decoding.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

class AdaptedReader final : public Reader {
 public:
  AdaptedReader(std::shared_ptr<const ArrayReader> from, std::string subject)
      : Reader(from->info()), from_(std::move(from)), subject_(std::move(subject)) {}

  void read(const StridedSpan& out) const override {
    if (out.section.empty()) return;
    const StridedBox wanted =
        StridedBox::dense(out.section, c_order(out.section.rank()), out.element);
    Bytes buffer(out.matches(wanted) ? 0 : wanted.bytes());
    try {
      from_->read(out.section, {buffer.empty() ? out.data : buffer.data(), wanted.bytes()});
    } catch (const std::exception& error) {
      throw FormatError(concat("cannot read ", subject_, ": ", printable(error.what())));
    } catch (...) {
      throw FormatError(concat("cannot read ", subject_, ": its reader threw"));
    }
    if (!buffer.empty()) copy(out, {wanted, buffer.data()});
  }

  bool has_chunks() const override {
    const std::vector<std::size_t> chunk = from_->chunk_shape();
    return chunk.size() == info().shape.size() && std::ranges::count(chunk, 0) == 0;
  }
  Axes unit() const override { return has_chunks() ? Axes(from_->chunk_shape()) : Reader::unit(); }
  Annotations annotations() const override { return from_->annotations(); }

 private:
  std::shared_ptr<const ArrayReader> from_;
  std::string subject_;
};

class ColumnReader final : public Reader {
 public:
  explicit ColumnReader(std::shared_ptr<Reader> from)
      : Reader({from->info().type, {from->info().shape[0], 1}}), from_(std::move(from)) {}

  void read(const StridedSpan& out) const override {
    if (!out.section.empty())
      from_->read({{rows(out.section), {out.strides[0]}, out.element}, out.data});
  }
  void read_ahead(const Section& section) const override { from_->read_ahead(rows(section)); }
  std::size_t requests_at_once() const override { return from_->requests_at_once(); }
  Annotations annotations() const override { return from_->annotations(); }
  bool is_cached() const override { return from_->is_cached(); }
  InFile find_in_file(const StridedBox& layout) const override {
    return from_->find_in_file({rows(layout.section), {layout.strides[0]}, layout.element});
  }

 private:
  static Section rows(const Section& section) { return {{section.begin[0]}, {section.end[0]}}; }

  std::shared_ptr<Reader> from_;
};

class MemoryReader final : public Reader {
 public:
  MemoryReader(const StridedSpan& span, ElementType type, Annotations annotations)
      : Reader({type, {span.section.end.begin(), span.section.end.end()}}),
        span_(span),
        annotations_(std::move(annotations)) {}

  void read(const StridedSpan& out) const override { copy(out, span_); }
  Annotations annotations() const override { return annotations_; }

 private:
  StridedSpan span_;
  Annotations annotations_;
};

}  // namespace

void check_readable(const ArrayInfo& info) {
  if (info.type.bytes == 0) throw FormatError("its elements have no size");
  if (info.shape.size() > most_axes) {
    throw FormatError(concat("it has ", info.shape.size(), " axes, over the limit of ", most_axes));
  }
  try {
    array_bytes("its array", info.shape, info.type.bytes);
  } catch (const UsageError&) {
    throw FormatError(concat("the size of its shape, ", format_extents(info.shape),
                             ", overflows the limit of 2^62 bytes"));
  }
}

std::vector<std::byte> without_zeros(std::vector<std::byte> fill) {
  if (std::ranges::count(fill, std::byte{0}) == std::ssize(fill)) fill.clear();
  return fill;
}

Reader::Reader(ArrayInfo info) : info_(std::move(info)) { check_readable(info_); }

std::shared_ptr<Reader> adapt_reader(std::shared_ptr<const ArrayReader> from, std::string subject) {
  return std::make_shared<AdaptedReader>(std::move(from), std::move(subject));
}

std::shared_ptr<Reader> make_column_reader(std::shared_ptr<Reader> from) {
  return std::make_shared<ColumnReader>(std::move(from));
}

std::shared_ptr<Reader> make_memory_reader(const StridedSpan& span, ElementType type,
                                           Annotations annotations) {
  return std::make_shared<MemoryReader>(span, type, std::move(annotations));
}

std::shared_ptr<Reader> fit_reader(std::shared_ptr<Reader> reader, const std::string& subject,
                                   ElementType type, std::size_t rank, const FileOptions& options,
                                   Convertible offer) {
  if (options.as_column && rank == 2 && reader->info().shape.size() == 1) {
    reader = make_column_reader(std::move(reader));
  }
  const ArrayInfo info = reader->info();
  const std::string opening = concat("cannot open ", subject, " as ");
  if (info.shape.size() != rank) {
    throw FormatError(concat(opening, "a View of rank ", rank, ": it holds an array of rank ",
                             info.shape.size(), ", of shape (", format_extents(info.shape), ')'));
  }
  if (reads_as(info.type, type)) return reader;
  const bool convertible = offer == Convertible::on_request && can_convert(info.type, type);
  const bool is_decoded = options.decode && info.type.kind == ElementType::Kind::real;
  if (convertible && (options.convert || is_decoded))
    return make_converting_reader(std::move(reader), type);
  throw FormatError(concat(opening, "a View of ", type.name(), ": its element type is ",
                           info.type.name(), "; use a View of that type",
                           !convertible ? ""
                           : packing_attributes(*reader).empty()
                               ? ", or FileOptions::convert"
                               : ", or FileOptions::decode to unpack it"));
}

}  // namespace larder::detail
