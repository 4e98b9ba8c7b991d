// Whole arrays: sharing, copying and comparing their pages.

#include <cstring>

#include <larder/core/error.hpp>

#include "array/array.hpp"
#include "core/text.hpp"
#include "store/home/groups.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

class StoredReader final : public Reader {
 public:
  explicit StoredReader(const Array& array) : Reader(array.info()), array_(array) {}

  void read(const StridedSpan& out) const override { array_.read(out); }
  void read_ahead(const Section& section) const override { array_.read_ahead(section); }
  Axes unit() const override { return array_.grid().page_shape(); }
  bool has_chunks() const override { return true; }
  Annotations annotations() const override { return array_.annotations(); }
  std::size_t requests_at_once() const override { return array_.requests_at_once(); }
  std::vector<std::byte> fill_value() const override { return array_.spec().fill; }

 private:
  const Array& array_;
};

void sort_unique(std::vector<std::size_t>& pages) {
  std::ranges::sort(pages);
  pages.erase(std::unique(pages.begin(), pages.end()), pages.end());
}

std::vector<std::size_t> pages_among(const std::vector<BlobName>& names, const Grid& grid,
                                     const Section& section) {
  std::vector<std::size_t> pages;
  for (const BlobName& name : names) {
    const std::optional<std::size_t> page = name.number();
    if (page && *page < grid.page_count() && grid.touches(*page, section)) pages.push_back(*page);
  }
  sort_unique(pages);
  return pages;
}

}  // namespace

std::shared_ptr<Reader> make_array_reader(const Array& array) {
  return std::make_shared<StoredReader>(array);
}

std::vector<std::size_t> Array::pages_in_tiers(const Section& section) const {
  return pages_among(tag_->list(), grid(), section);
}

std::vector<std::size_t> Array::stored_pages(const Section& section) const {
  // A page leaves the tiers only after it has reached the home, so they are listed first.
  std::vector<BlobName> names = tag_->list();
  if (home_) std::ranges::move(tag_->backing()->list(), std::back_inserter(names));
  return pages_among(names, grid(), section);
}

std::vector<std::size_t> Array::pages_in_use() const {
  return source_ ? grid().pages_of(grid().whole()) : stored_pages(grid().whole());
}

std::optional<std::vector<Section>> Array::written() const {
  if (tag_ == nullptr) return source_->written();
  if (source_ || kept_) return std::nullopt;
  std::vector<Section> sections;
  for (const std::size_t page : pages_in_use()) sections.push_back(grid().section_of(page));
  return sections;
}

std::shared_ptr<Array> Array::snapshot(const std::string& name) const {
  if (tag_ == nullptr) {
    throw UsageError(
        concat(quote(name_), " is a const View of a file, and has no store to keep a snapshot in"));
  }
  ArraySpec spec = spec_;
  spec.annotations = annotations();
  if (is_anonymous()) {
    std::shared_ptr<Array> copy = create_anonymous(own_tiers_, name, spec);
    tag_->share_with(*copy->tag_);
    return copy;
  }
  if (home_ && home_->is_finished()) tag_->require_writable();  // Or it would lack what is unsaved.
  sync();
  return use(tiers()->shared_from_this(), name, [&](Tag& tag) {
    require_vacant(tag);
    if (!home_) {
      tag_->share_with(tag);
      return add_to_catalog(tag, spec, nullptr, source_);
    }
    const int version = version_among(groups_above({home_->home(), folder_of(name)}));
    const bool can_share = version == home_->metadata().version;
    const auto home =
        std::make_shared<ZarrArray>(home_->home(), folder_of(name),
                                    can_share ? annotated(home_->metadata(), spec.annotations)
                                              : make_zarr_metadata(spec, version));
    if (!claim_folder(*home->home(), home->folder())) throw_name_taken(name);
    try {
      if (can_share) home_->share_with(*home, grid().whole());
      for (const std::size_t page : can_share ? std::vector<std::size_t>() : pages_in_use())
        home->rewrite(page, StoredReader(*this));
      if (!home_->is_finished()) home->complete(*source_);
      if (home->finish()) return add_to_catalog(tag, spec, home, nullptr);
    } catch (const Error&) {
      remove_array_folder(*home->home(), home->folder());
      throw;
    }
    throw_name_taken(name);
  });
}

void Array::materialize() {
  if (tag_ == nullptr) {
    throw UsageError(concat(quote(name_), " is a const View of a file, and has no store to fill"));
  }
  tag_->require_writable();
  require_encodable();
  written_ = true;
  if (home_) {
    const bool may_share = home_->is_finished();
    sync();
    const std::vector<std::size_t> firsts =
        may_share ? home_->stored() : std::vector<std::size_t>();
    in_parallel(
        firsts.size(), [&](std::size_t i) { home_->rewrite(firsts[i], StoredReader(*this)); },
        home_->threads(2 * home_->object_bytes()));
    return home_->home()->flush();
  }
  const std::vector<std::size_t> pages = pages_in_use();
  Bytes buffer;
  for (const std::size_t page : pages) {
    const StridedBox whole = grid().strided_box_of(page);
    buffer.resize(whole.bytes());
    read(page, {whole, buffer.data()});
    write({whole, buffer.data()});
  }
}

void Array::assign(const Reader& from, const Section& section, double tolerance) {
  std::vector<std::size_t> pages;
  const bool may_skip = section == grid().whole() && from.fill_value() == spec_.fill;
  if (const auto written = may_skip ? from.written() : std::nullopt) {
    pages = pages_in_use();
    for (const Section& part : *written)
      std::ranges::copy(grid().pages_of(part), std::back_inserter(pages));
    sort_unique(pages);
  } else {
    pages = grid().pages_of(section);
  }
  in_parallel(
      pages.size(),
      [&](std::size_t i) {
        const StridedBox whole =
            StridedBox::dense(grid().part_on(pages[i], section), grid().order(), grid().element());
        Bytes wanted(whole.bytes());
        Bytes current(whole.bytes());
        from.read({whole, wanted.data()});
        try {
          read(pages[i], {whole, current.data()});
          if (std::memcmp(wanted.data(), current.data(), wanted.size()) == 0) return;
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a damaged page is mended.
        }
        write({whole, wanted.data()}, tolerance);
        announce(whole.section);
      },
      threads_for(2 * grid().page_bytes(), from.requests_at_once()));
}

}  // namespace larder::detail
