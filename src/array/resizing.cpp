// Changing an array's extents. The result is a new `Array`, since a grid never changes.

#include <cstring>
#include <map>

#include <larder/core/error.hpp>
#include <larder/store/store.hpp>

#include "array/array.hpp"
#include "array/geometry/section_set.hpp"
#include "ledger/limits.hpp"

namespace larder::detail {
namespace {

/// A section of one reader, and around it another or a fill value.
class JoinedReader final : public Reader {
 public:
  JoinedReader(const ArraySpec& spec, std::shared_ptr<Reader> inner, const Section& kept,
               const Reader* outer)
      : Reader({spec.type, {spec.grid.shape().begin(), spec.grid.shape().end()}}),
        inner_(std::move(inner)),
        kept_(kept),
        outer_(outer),
        fill_(spec.fill) {}

  void read(const StridedSpan& out) const override {
    if (const Section part = out.section.within(kept_); !part.empty()) inner_->read(out.part(part));
    SectionSet rest(out.section);
    rest.subtract(kept_);
    for (const Section& part : rest)
      outer_ != nullptr ? outer_->read(out.part(part)) : fill(out.part(part), fill_);
  }
  std::size_t requests_at_once() const override { return inner_->requests_at_once(); }

 private:
  std::shared_ptr<Reader> inner_;
  Section kept_;
  const Reader* outer_;
  std::vector<std::byte> fill_;
};

// What an append adds.
Section beyond(const Section& old, Section longer) {
  for (std::size_t axis = 0; axis < old.rank(); ++axis) {
    if (longer.end[axis] != old.end[axis]) longer.begin[axis] = old.end[axis];
  }
  return longer;
}

void write_section(const ZarrArray& to, const Section& section, const Reader& source,
                   bool in_parallel_too) {
  std::map<std::size_t, std::vector<std::size_t>> by_object;
  for (const std::size_t page : to.grid().pages_of(section))
    by_object[to.object_of(page)].push_back(page);
  std::vector<const std::vector<std::size_t>*> groups;
  groups.reserve(by_object.size());
  for (const auto& each : by_object) groups.push_back(&each.second);
  const auto write = [&](std::size_t i) {
    ZarrArray::Pages pages;
    for (const std::size_t page : *groups[i]) {
      const StridedBox layout = to.grid().strided_box_of(page);
      source.read({layout, pages.bytes.emplace_back(layout.bytes()).data()});
      pages.writes.push_back({page, pages.bytes.back()});
    }
    to.write(pages.writes);
  };
  in_parallel(groups.size(), write, in_parallel_too ? to.threads(2 * to.object_bytes()) : 1);
}

// A kill, or another program's resize, may have left values beyond an array's edge.
void clear_outside(const ZarrArray& array, const Section& kept) {
  const Grid& grid = array.grid();
  const std::vector<std::size_t> firsts = array.stored();
  const auto clear = [&](std::size_t i) {
    ZarrArray::Pages pages;
    for (const std::size_t page : array.group_of(firsts[i])) {
      const StridedBox layout = grid.strided_box_of(page);
      const Section inside = layout.section.within(kept);
      if (inside.empty()) pages.writes.push_back({page});
      if (inside.empty() || inside == layout.section) continue;
      Bytes stored(layout.bytes());
      if (!array.read(page, {layout, stored.data()})) continue;
      Bytes& clean = pages.bytes.emplace_back(layout.bytes());
      fill(clean, array.metadata().fill);
      copy(StridedSpan(layout, clean.data()).part(inside), {layout, stored.data()});
      if (std::memcmp(clean.data(), stored.data(), clean.size()) != 0)
        pages.writes.push_back({page, clean});
    }
    if (!pages.writes.empty()) array.write(pages.writes);
  };
  in_parallel(firsts.size(), clear, array.threads(2 * array.object_bytes()));
  array.home()->flush();
}

}  // namespace

bool Array::fits_in_memory() const {
  const std::size_t bytes = grid().whole().size() * grid().element();
  return tag_ != nullptr && is_in_memory() && bytes <= tiers()->memory_capacity() &&
         bytes <= use_of(Physical::host).limit;
}

std::shared_ptr<Array> Array::copy_apart() const {
  ArraySpec spec = spec_;
  spec.annotations = annotations();
  const auto apart = create_anonymous(
      home_ ? Store::temporary().tiers() : tiers()->shared_from_this(), name_, spec);
  if (home_) {
    apart->assign(*make_zarr_reader(home_), grid().whole());
  } else {
    apart->source_ = source_;
    tag_->share_with(*apart->tag_);
  }
  return apart;
}

void Array::become(const Array& apart) noexcept {
  own_tiers_ = apart.own_tiers_;
  own_tag_ = apart.own_tag_;
  tag_ = apart.tag_;
  source_ = apart.source_;
  annotations_ = apart.spec_.annotations;
  home_.reset();
}

std::shared_ptr<Array> Array::stage(const ArraySpec& spec, const Section& kept,
                                    const Resizing& resizing, bool in_place) const {
  const auto staged = create_anonymous(tiers()->shared_from_this(), name_, spec);
  if (source_ && !kept.empty())
    staged->source_ = std::make_shared<JoinedReader>(spec, source_, kept, nullptr);
  Section last_band = kept;
  const std::size_t slowest = grid().order()[0];
  last_band.begin[slowest] = kept.end[slowest] - kept.end[slowest] % grid().page_shape()[slowest];
  Bytes buffer;
  const auto write_from = [&](const Reader& from, const Section& section) {
    const StridedBox dense = StridedBox::dense(section, grid().order(), grid().element());
    buffer.resize(dense.bytes());
    from.read({dense, buffer.data()});
    staged->write({dense, buffer.data()}, &from == resizing.appended ? resizing.tolerance : 0);
  };
  const std::shared_ptr<Reader> own = make_array_reader(*this);
  for (const std::size_t page : in_place ? grid().pages_of(last_band) : pages_in_tiers(kept)) {
    const Section section = grid().section_of(page);
    const std::size_t same = spec.grid.page_at(spec.grid.cell_holding(section.begin));
    if (section.within(kept) == section && spec.grid.section_of(same) == section) {
      tag_->share(page, *staged->tag_, same);
    } else if (tag_->find(page)) {
      write_from(*own, section.within(kept));
    }
  }
  if (resizing.appended == nullptr) return staged;
  const Section added = beyond(kept, spec.grid.whole());
  for (const std::size_t page : spec.grid.pages_of(added))
    write_from(*resizing.appended, spec.grid.part_on(page, added));
  return staged;
}

std::shared_ptr<ZarrArray> Array::resize_in_home(const ArraySpec& spec, const Section& kept,
                                                 const Resizing& resizing) {
  const Section old = grid().whole();
  Axes both = spec.grid.shape();
  for (std::size_t axis = 0; axis < both.size(); ++axis)
    both[axis] = std::max(both[axis], old.end[axis]);
  const ZarrArray wide(home_->home(), home_->folder(), reshaped(home_->metadata(), both, {}));
  home_->require_unreplaced();
  if (resizing.appended != nullptr) {
    write_section(wide, beyond(old, wide.grid().whole()),
                  JoinedReader(spec, make_zarr_reader(home_), old, resizing.appended),
                  resizing.may_read_in_parallel);
  } else {
    if (both != old.end) clear_outside(wide, old);
    generations_.erase_from_home();
  }
  home_->reshape(spec.grid.shape(), kept == old);
  if (kept != old) clear_outside(wide, kept);
  const std::shared_ptr<ZarrArray> now = ZarrArray::open(home_->home(), home_->folder());
  if (!now) home_->require_present();
  return now;
}

std::shared_ptr<Array> Array::resized(const Resizing& resizing) {
  tag_->require_writable();
  require_encodable();
  const Axes& shape = resizing.pages.shape();
  ArraySpec spec = spec_;
  spec.annotations = annotations();
  const bool chooses_pages = !home_ && grid().page_count() <= 1;
  spec.grid = {shape, (chooses_pages ? resizing.pages : grid()).page_shape(), grid().order(),
               grid().element()};
  const Section kept = grid().whole().within(
      Section::whole(resizing.keeps_values ? shape : Axes::all(shape.size(), 0)));
  Axes only_longer = grid().shape();
  only_longer[grid().order()[0]] = shape[grid().order()[0]];
  const bool only_grows = kept == grid().whole() && only_longer == shape && !chooses_pages;

  if (is_anonymous()) {
    const bool in_place = only_grows && !resizing.others_remain;
    std::shared_ptr<Array> staged = stage(spec, kept, resizing, in_place);
    if (!in_place) return staged;
    for (const BlobName& page : staged->tag_->list()) staged->tag_->share(page, *tag_, page);
    staged->own_tag_ = own_tag_;
    staged->tag_ = tag_;
    return staged;
  }
  if (home_) {
    written_ = true;
    sync();
  }
  return use(tiers()->shared_from_this(), name_, [&](Tag& tag) {
    const bool others_remain =
        resizing.others_remain || tag.catalog_entry.users > 1 + tag.catalog_entry.apart;
    const std::shared_ptr<Array> apart = others_remain ? copy_apart() : nullptr;
    const bool in_place = only_grows && !home_;
    const auto staged = home_ ? nullptr : stage(spec, kept, resizing, in_place);
    const auto home = home_ ? resize_in_home(spec, kept, resizing) : nullptr;
    if (apart) become(*apart);
    if (!in_place) tag.clear();
    for (const BlobName& page : staged ? staged->tag_->list() : std::vector<BlobName>())
      staged->tag_->share(page, tag, page);
    tag.catalog_entry.apart = tag.catalog_entry.users;
    add_to_catalog(tag, spec, home, staged ? staged->source_ : nullptr);
  });
}

}  // namespace larder::detail
