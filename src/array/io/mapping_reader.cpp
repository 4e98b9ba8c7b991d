// Readers that make each element from one of another reader.

#include <larder/core/size.hpp>

#include "array/formats/numbers.hpp"
#include "array/io/reader.hpp"

namespace larder::detail {
namespace {

class MappingReader final : public Reader {
 public:
  MappingReader(std::shared_ptr<Reader> from, ElementType to, ElementMap map, Annotator annotate)
      : Reader({to, from->info().shape}),
        from_(std::move(from)),
        map_(std::move(map)),
        annotate_(std::move(annotate)) {}

  void read(const StridedSpan& out) const override {
    const Axes order = c_order(out.section.rank());
    const StridedBox narrow = StridedBox::dense(out.section, order, from_->info().type.bytes);
    const StridedBox wide = StridedBox::dense(out.section, order, out.element);
    Bytes stored(narrow.bytes());
    from_->read({narrow, stored.data()});
    if (out.matches(wide)) return map_(stored, {out.data, wide.bytes()});
    Bytes mapped(wide.bytes());
    map_(stored, mapped);
    copy(out, {wide, mapped.data()});
  }

  void read_ahead(const Section& section) const override { from_->read_ahead(section); }
  std::size_t requests_at_once() const override { return from_->requests_at_once(); }
  Axes unit() const override { return from_->unit(); }
  bool has_chunks() const override { return from_->has_chunks(); }
  bool is_cached() const override { return from_->is_cached(); }
  std::uint64_t decoded_bytes() const override { return from_->decoded_bytes(); }
  std::optional<std::vector<Section>> written() const override { return from_->written(); }

  std::vector<std::byte> fill_value() const override {
    std::vector<std::byte> stored = from_->fill_value();
    if (stored.empty() && !has_chunks()) return {};
    stored.resize(from_->info().type.bytes);
    std::vector<std::byte> mapped(info().type.bytes);
    map_(stored, mapped);
    return without_zeros(std::move(mapped));
  }

  Annotations annotations() const override {
    Annotations all = from_->annotations();
    if (annotate_) annotate_(all);
    return all;
  }

 private:
  std::shared_ptr<Reader> from_;
  ElementMap map_;
  Annotator annotate_;
};

class MemberReader final : public Reader {
 public:
  MemberReader(std::shared_ptr<Reader> records, Member member)
      : Reader({member.type, joined(records->info().shape, member.shape)}),
        records_(std::move(records)),
        member_(std::move(member)) {}

  // A record may be far larger than its member, so a large section is read in halves.
  void read(const StridedSpan& out) const override {
    if (out.section.empty()) return;
    const Section outer = outer_part(out.section);
    const StridedBox whole =
        StridedBox::dense(outer, c_order(outer.rank()), records_->info().type.bytes);
    if (outer.size() > 1 && whole.bytes() > std::max(2 * out.bytes(), 4 * MiB)) {
      std::size_t axis = 0;
      while (outer.extent(axis) == 1) ++axis;
      Section half = out.section;
      half.end[axis] -= outer.extent(axis) / 2;
      read(out.part(half));
      half.begin[axis] = std::exchange(half.end[axis], out.section.end[axis]);
      return read(out.part(half));
    }
    Bytes stored(whole.bytes());
    records_->read({whole, stored.data()});
    const StridedBox inner = StridedBox::dense(Section::whole(member_.shape),
                                               c_order(member_.shape.size()), out.element);
    for (std::size_t at = 0; member_.swap_bytes && at < stored.size(); at += whole.element)
      swap_byte_order(std::span(stored).subspan(at + member_.offset, inner.bytes()), member_.type);
    const StridedBox members{extended(outer), joined(whole.strides, inner.strides), out.element};
    copy(out, {members, stored.data() + member_.offset});
  }

  void read_ahead(const Section& section) const override {
    records_->read_ahead(outer_part(section));
  }
  std::size_t requests_at_once() const override { return records_->requests_at_once(); }
  bool has_chunks() const override { return records_->has_chunks(); }

  Annotations annotations() const override {
    Annotations all = records_->annotations();
    all.element_name.clear();
    all.numpy_dtype.clear();
    return all;
  }

  Axes unit() const override {
    Axes unit = records_->unit();
    for (const std::size_t extent : member_.shape) unit.push_back(std::max<std::size_t>(extent, 1));
    return unit;
  }

 private:
  template <class List>
  static List joined(List first, const List& second) {
    for (const std::size_t each : second) first.push_back(each);
    return first;
  }

  Section outer_part(const Section& section) const {
    const std::size_t rank = records_->info().shape.size();
    return {std::span(section.begin.begin(), rank), std::span(section.end.begin(), rank)};
  }
  Section extended(const Section& outer) const {
    const Section inner = Section::whole(member_.shape);
    return {joined(outer.begin, inner.begin), joined(outer.end, inner.end)};
  }

  std::shared_ptr<Reader> records_;
  Member member_;
};

}  // namespace

std::shared_ptr<Reader> make_mapping_reader(std::shared_ptr<Reader> from, ElementType to,
                                            ElementMap map, Annotator annotate) {
  return std::make_shared<MappingReader>(std::move(from), to, std::move(map), std::move(annotate));
}

bool can_convert(ElementType from, ElementType to) {
  return is_plain_number(from) &&
         (to == element_type_of<float>() || to == element_type_of<double>());
}

std::shared_ptr<Reader> make_converting_reader(std::shared_ptr<Reader> from, ElementType to) {
  const auto cast = [stored = from->info().type, to](ByteView in, std::span<std::byte> out) {
    cast_numbers(stored, in, to, out);
  };
  return make_mapping_reader(std::move(from), to, cast);
}

std::shared_ptr<Reader> make_member_reader(std::shared_ptr<Reader> records, const Member& member) {
  return std::make_shared<MemberReader>(std::move(records), member);
}

}  // namespace larder::detail
