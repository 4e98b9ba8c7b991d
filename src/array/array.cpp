// Reading and writing an array's pages.

#include "array/array.hpp"

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {

Found Array::find(std::size_t page) const {
  Found found = tag_ != nullptr ? tag_->find(page) : Found();
  if (found && found->size() != grid().bytes_of(page)) {
    throw StoreError(concat("its blob has ", found->size(), " bytes, not ", grid().bytes_of(page)));
  }
  return found;
}

void Array::require_kept(const Section& section) const {
  if (!kept_ || section.empty() || section.within(*kept_) == section) return;
  throw StoreError("another rank owns it, and the store has no home through which to share it");
}

std::shared_ptr<const Section> Array::confine_writes(const Section& section) {
  const auto confinement = std::make_shared<const Section>(section);
  const std::scoped_lock lock(annotating_);
  confinement_ = confinement;
  was_confined_ = true;
  return confinement;
}

void Array::begin_write(const Section& section) {
  require_kept(section);
  if (was_confined_) {
    const std::scoped_lock lock(annotating_);
    if (const auto own = confinement_.lock();
        own && !section.empty() && section.within(*own) != section)
      throw UsageError("another rank owns it, and may be saving it; first wait for the checkpoint");
  }
  written_ = true;
}

// zfp works on blocks of four along each axis, so thinner axes are joined to the next faster one.
Rounding Array::rounding_of(std::size_t page, const Section& written, double tolerance) const {
  if (tolerance == 0) return {};
  Rounding rounding{tolerance, grid().element() == sizeof(double)};
  const Section section = grid().section_of(page);
  rounding.is_cautious = written != section;
  std::size_t axes = 0;
  for (std::size_t place = grid().rank(); place-- > 0;) {
    const std::size_t extent = section.extent(grid().order()[place]);
    if (axes == 0 || (axes < 3 && extent >= 4 && rounding.extents[axes - 1] >= 4)) {
      rounding.extents[axes++] = extent;
    } else {
      rounding.extents[axes - 1] *= extent;
    }
  }
  return rounding;
}

// Once the array is finished in the home, it has all that the source had.
void Array::read_origin(std::size_t page, const StridedSpan& out) const {
  require_kept(out.section);
  const ForkDelay delay;  // Homes and sources have locks of their own.
  const bool from_source = source_ && !(home_ && home_->is_finished());
  if (home_ && home_->read(page, out)) return;
  from_source ? source_->read(out) : fill(out, spec_.fill);
}

void Array::read(std::size_t page, const StridedSpan& out) const {
  const Found found = find(page);
  if (!found) return read_origin(page, out);
  const StridedBox whole = grid().strided_box_of(page);
  const StridedBox stored = whole.part(out.section);
  const std::size_t offset = whole.offset_of(out.section.begin);
  if (stored.span() == stored.bytes() && out.matches(stored)) {
    found.read(offset, {out.data, stored.bytes()});
  } else if (found->memory() != nullptr) {
    copy(out, {whole, found.lease()->memory()});
  } else {
    Bytes buffer(stored.span());
    found.read(offset, buffer);
    copy(out, {stored, buffer.data()});
  }
}

void Array::read(const StridedSpan& out) const {
  if (tag_ == nullptr) {
    const ForkDelay delay;
    return source_->read(out);
  }
  const std::vector<std::size_t> pages = grid().pages_of(out.section);
  // A file in another order than the pages is read far faster in one piece.
  if (source() != nullptr &&
      std::ranges::none_of(pages, [&](std::size_t page) { return bool(find(page)); })) {
    const ForkDelay delay;
    return source_->read(out);
  }
  for (const std::size_t page : pages) read(page, grid().part_on(page, out));
}

bool Array::read_in_memory(std::size_t page, const PageUse& use) const {
  const Found found = tag_ != nullptr ? find(page) : Found();
  if (!found || found->memory() == nullptr) return false;
  use({grid().strided_box_of(page), found.lease()->memory()});
  return true;
}

bool Array::change_in_memory(std::size_t page, const Section& section, const PageUse& use) {
  begin_write(section);
  const StridedBox whole = grid().strided_box_of(page);
  const std::vector<Run> runs = whole.runs_of(section);
  return tag_->patch_memory(page, {whole.bytes(), runs},
                            [&](std::byte* blob) { use({whole, blob}); });
}

Annotations Array::annotations() const {
  const std::scoped_lock lock(annotating_);
  return home_ ? home_->annotations() : annotations_.value_or(spec_.annotations);
}

void Array::annotate(const Annotator& change) {
  if (home_) {
    tag_->require_writable();
    written_ = true;
    return home_->annotate(change);
  }
  const std::scoped_lock lock(annotating_);
  if (!annotations_) annotations_ = spec_.annotations;
  change(*annotations_);
}

void Array::require_encodable() const {
  try {
    if (home_) detail::require_encodable(home_->metadata().codecs);
  } catch (const UsageError& error) {
    throw UsageError(concat("cannot write ", quote(name_), ": ", error.what()));
  }
}

void Array::write(const StridedSpan& in, double tolerance) {
  require_encodable();
  begin_write(in.section);
  for (const std::size_t page : grid().pages_of(in.section)) {
    const StridedBox whole = grid().strided_box_of(page);
    const StridedSpan part = in.part(in.section.within(whole.section));
    const StridedBox stored = whole.part(part.section);
    const std::vector<Run> runs = whole.runs_of(part.section);
    const auto write_into = [&](std::byte* blob) {
      copy(StridedSpan(whole, blob).part(part.section), part);
    };
    const Rounding rounding = rounding_of(page, part.section, tolerance);
    if (!part.matches(stored) &&
        tag_->patch_memory(page, {whole.bytes(), runs, nullptr, rounding}, write_into))
      continue;
    Bytes buffer(part.matches(stored) ? 0 : stored.span());
    if (!buffer.empty()) copy({stored, buffer.data()}, part);
    tag_->patch(page, {whole.bytes(), runs, buffer.empty() ? part.data : buffer.data(), rounding},
                [&](std::span<std::byte> bytes) { read_origin(page, {whole, bytes.data()}); });
  }
}

void Array::read_ahead(const Section& section) const {
  const ForkDelay delay;
  if (tag_ == nullptr) return source_->read_ahead(section);
  for (const std::size_t page : grid().pages_of(section)) {
    if (const Found found = find(page)) {
      found->read_ahead();
    } else if (home_ && home_->is_finished()) {
      // Opening a file that is not cached waits for the disk.
      tiers()->read_ahead([home = home_, page] { home->read_ahead(page); });
    } else if (source_) {
      source_->read_ahead(grid().part_on(page, section));
    }
  }
}

bool Array::is_in_memory() const { return !home_ && !source_ && tiers()->is_in_memory(); }

std::size_t Array::requests_at_once() const {
  return std::max(home_ ? home_->home()->requests_at_once() : 1,
                  source_ ? source_->requests_at_once() : 1);
}

Array::Offer Array::offer(std::size_t page, std::byte* staging) const {
  const Found found = find(page);
  if (found && found->pinned()) return {found->memory(), found.lease()};
  if (!found && !source_ && !home_ && !kept_ && spec_.fill.empty()) return {};
  read(page, {grid().strided_box_of(page), staging});
  return {staging};
}

std::shared_ptr<Version> Array::draft(std::size_t page) const {
  return tag_->draft(page, grid().bytes_of(page));
}

void Array::commit(std::size_t page, const std::shared_ptr<Version>& draft, double tolerance) {
  begin_write(grid().section_of(page));
  tag_->commit(page, draft, rounding_of(page, grid().section_of(page), tolerance));
}

void Array::prefetch(const Section& section) const {
  const ForkDelay delay;
  if (source_) source_->read_ahead(section);
  if (tag_ == nullptr) return;
  // The latest asked for comes first, and a section is read from its start.
  const std::vector<std::size_t> pages =
      grid().is_wide(section) ? stored_pages(section) : grid().pages_of(section);
  for (auto page = pages.rbegin(); page != pages.rend(); ++page) tiers()->prefetch(*tag_, *page);
  tiers()->rebalance_soon();
}

void Array::rescore(const Section& section, double score) const {
  const float valid = checked_score(score);
  if (tag_ == nullptr) return;
  if (section == grid().whole()) {
    tag_->rescore(valid);
  } else {
    constexpr std::size_t most_scores = std::size_t{1} << 20;
    const bool scores_all = grid().count_pages_of(section) <= most_scores;
    for (const std::size_t page : scores_all ? grid().pages_of(section) : stored_pages(section))
      tag_->rescore(page, valid);
  }
  tiers()->rebalance_soon();
}

void Array::refresh_page(std::size_t page) const {
  home_->home()->forget_read_ahead(home_->key_of(page));
  tag_->refresh(page);
}

void Array::refresh_section(const Section& section) const {
  home_->home()->forget_read_ahead(home_->folder());
  for (const std::size_t page : pages_in_tiers(section)) tag_->refresh(page);
  announce(grid().is_wide(section) ? grid().whole() : section);
}

void Array::catch_up() const {
  const ForkDelay delay;
  home_->require_unreplaced();
  home_->home()->forget_read_ahead(home_->folder());
  std::vector<BlobName> pages = tag_->list();
  // The home has nothing to add to a page that is about to replace its own.
  std::erase_if(pages, [&](const BlobName& page) { return tag_->is_wholly_unsaved(page); });
  tag_->sync(pages);
  for (const BlobName& page : pages) tag_->refresh(page);
  announce(grid().whole());
}

void Array::refresh(const std::optional<Section>& own) const {
  if (!home_) return;
  home_->home()->forget_read_ahead(home_->folder());
  for (const BlobName& page : tag_->list()) {
    const Section section = grid().section_of(page.number().value());
    if (!own || section.within(*own) != section) tag_->refresh(page);
  }
  announce(grid().whole());
}

void Array::sync() const {
  if (tag_ != nullptr) tag_->sync();
}

void Array::add_listener(Listener& listener) {
  const ForkDelay delay;
  const std::scoped_lock lock(listeners_mutex_);
  listeners_.push_back(&listener);
}

void Array::remove_listener(Listener& listener) {
  const ForkDelay delay;
  const std::scoped_lock lock(listeners_mutex_);
  std::erase(listeners_, &listener);
}

void Array::announce(const Section& section, const Listener* author) const {
  const ForkDelay delay;
  const std::shared_lock lock(listeners_mutex_);
  for (Listener* const listener : listeners_) {
    if (listener != author) listener->changed(section);
  }
}

}  // namespace larder::detail
