#include <larder/paged/host_pager.hpp>

#include <cstring>
#include <map>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "paged/cache/exact_fragments.hpp"
#include "paged/cache/host_frame.hpp"
#include "paged/distributed/shared_array.hpp"
#include "paged/registry.hpp"

namespace larder {

using detail::Bounds;
using detail::Notice;
using detail::Piece;
using detail::SectionSet;
using detail::Trouble;

/// The pages of one View that a HostPager has pinned.
class HostPager::Pages {
 public:
  explicit Pages(const detail::ArrayHandle& view) : view_(view), grid_(array().traffic().grid()) {}
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  ~Pages() {
    try {
      for (auto& [number, page] : pinned_) {
        for (const Section& part : unstored(page, page.layout.section)) store_or_strand(page, part);
        bar_kernels(page, 0);
      }
    } catch (const std::exception& error) {
      detail::say_and_fail_at_exit(error.what());
    }
  }

  detail::PagedArray& array() const { return view_.array(); }

  std::uint64_t allowed = 0;

  Bounds resolve(const detail::Target& target) const {
    Bounds box{};
    const detail::Failure failure = geometry().resolve(target, box);
    if (failure.trouble != Trouble::none) array().refuse(failure);
    return box;
  }

  void fetch(const Bounds& box, Access access, std::uint64_t generation) {
    if (generation != 0) publish_local_stamps(array());
    array().array().generations().wait(array().traffic().section_of(box), generation);
    const bool fences =
        generation == 0 && access != Access::overwrite && array().array().tiers() != nullptr;
    for (const Piece& piece : pieces_of(box)) {
      const bool is_new = pin(piece.page, fences);
      Page& page = pinned_.at(piece.page);
      const Section part = section_of(piece);
      try {
        generation != 0 ? renew(page, part, access) : load(page, part, access);
      } catch (...) {
        if (is_new) release(page);
        throw;
      }
      const detail::Fragment held = geometry().within(page.pin.held, piece.fragment);
      page.pin.filling = !page.loaded.covers(array().traffic().section_of(piece.page, held));
      note_fetch(geometry(), page.pin, piece.fragment, access);
    }
  }

  std::byte* hold(const Bounds& box) {
    if (geometry().pages_in(box) == 0) return nullptr;
    const Piece piece = geometry().piece(box, 0);
    Page& page = fetched(piece.page, section_of(piece));
    note_hold(geometry(), page.pin, piece);
    return page.span_in(section_of(piece)).data;
  }

  void flush(const Bounds& box, std::uint64_t generation) {
    for (const Piece& piece : pieces_of(box)) {
      if (generation == 0 && !pinned_.contains(piece.page)) continue;
      Page& page = fetched(piece.page, {});
      for (const Section& part : generation != 0 ? page.written().within(section_of(piece))
                                                 : unstored(page, section_of(piece))) {
        store(page, part, generation != 0);
        page.note_stored(part);
      }
    }
    array().generations().stamp(array().traffic().section_of(box), generation);
  }

  // A page that cannot be stored stays as it was.
  void unpin(const Bounds& box) {
    for (const Piece& piece : pieces_of(box)) {
      const auto found = pinned_.find(piece.page);
      if (found == pinned_.end()) continue;
      Page& page = found->second;
      if (page.pin.fetched.size_within(geometry(), piece.fragment) ==
          page.pin.fetched.size_within(geometry(), piece.whole)) {
        for (const Section& part : unstored(page, page.layout.section)) store(page, part, false);
      }
      if (note_unpin(geometry(), page.pin, piece.fragment)) release(page);
    }
  }

 private:
  struct Page {
    std::size_t number = 0;
    detail::StridedBox layout;
    std::unique_ptr<detail::HostFrame> memory;
    std::uint64_t bar = 0;  ///< Its bit of the notice.
    SectionSet loaded{};
    detail::PinOf<detail::ExactFragments> pin{};
    /// These are not stored again while they are as `shadow` has them.
    std::vector<Section> stored{};
    detail::Bytes shadow{};

    const SectionSet& written() const { return pin.written.sections; }

    detail::StridedSpan span_in(const Section& part) const {
      return detail::StridedSpan(layout, memory->address()).part(part);
    }

    bool is_as_stored(const Section& part) const {
      return std::ranges::all_of(layout.runs_of(part), [&](detail::Run run) {
        return std::memcmp(memory->address() + run.begin, &shadow[run.begin], run.size()) == 0;
      });
    }

    void forget_stored(const Section& part) {
      std::vector<Section> rest;
      std::erase_if(stored, [&](const Section& each) {
        if (each.within(part).empty()) return false;
        SectionSet left(each);
        left.subtract(part);
        rest.insert(rest.end(), left.begin(), left.end());
        return true;
      });
      stored.insert(stored.end(), rest.begin(), rest.end());
    }

    void note_stored(const Section& part) {
      forget_stored(part);
      shadow.resize(layout.bytes());
      detail::copy(detail::StridedSpan(layout, shadow.data()).part(part), span_in(part));
      stored.push_back(part);
    }
  };

  const detail::Geometry& geometry() const { return array().geometry(); }
  Section section_of(const Piece& piece) const {
    return array().traffic().section_of(piece.page, piece.fragment);
  }

  std::vector<Piece> pieces_of(const Bounds& box) const {
    std::vector<Piece> pieces(geometry().pages_in(box));
    for (std::size_t i = 0; i < pieces.size(); ++i) pieces[i] = geometry().piece(box, i);
    return pieces;
  }

  Page& fetched(std::size_t number, const std::optional<Section>& part) {
    const auto page = pinned_.find(number);
    if (page == pinned_.end() || (part && !page->second.pin.fetched.sections.covers(*part))) {
      array().refuse({Trouble::not_fetched, 0, number});
    }
    return page->second;
  }

  // Returns whether the page is new.
  bool pin(std::size_t number, bool fences) {
    const bool is_new = !pinned_.contains(number);
    if (is_new && pinned_.size() == allowed)
      array().refuse({Trouble::out_of_pins, 0, number, allowed});
    array().count_on_host(is_new ? PagingStats{.misses = 1} : PagingStats{.hits = 1});
    if (!is_new) return false;
    if (spare_.empty()) {
      spare_.push_back(std::make_unique<detail::HostFrame>(grid_.bytes_of(0), fences));
    } else {
      array().count_on_host({.evictions = 1});
    }
    Page& page = pinned_[number] = {number, grid_.strided_box_of(number), std::move(spare_.back())};
    page.pin.fetched = page.pin.writable = page.pin.written = {array().traffic(), number};
    spare_.pop_back();
    return true;
  }

  void release(Page& page) {
    bar_kernels(page, 0);
    spare_.push_back(std::move(page.memory));
    pinned_.erase(std::size_t{page.number});
  }

  // Nobody can write an array that has no store, so kernels may share it with the host.
  void bar_kernels(Page& page, std::uint64_t bar) {
    if (bar == page.bar || array().array().tiers() == nullptr) return;
    detail::Changes& changes = array().traffic().changes();
    if (bar != 0) changes.add_host_work(bar, 1);
    if (page.bar != 0) changes.add_host_work(page.bar, -1);
    page.bar = bar;
  }

  void load(Page& page, const Section& part, Access access) {
    if (page.loaded.covers(part)) return;
    const bool overwrites = access == Access::overwrite;
    SectionSet missing(overwrites ? part : page.layout.section);
    missing.subtract(page.loaded);
    missing.subtract(page.written());
    if (overwrites) {
      bar_kernels(page, std::max(page.bar, Notice::host_overwrites));
      if (part == page.layout.section) return;
      for (const Section& each : missing) array().traffic().read(page.number, page.span_in(each));
      return;
    }
    const bool is_writable = array().array().tiers() != nullptr;
    if (is_writable) array().check();
    for (const Section& each : missing) {
      is_writable ? array().read(page.span_in(each))
                  : array().traffic().read(page.number, page.span_in(each));
    }
    page.loaded.add(page.layout.section);
    bar_kernels(page, Notice::host_at_work);
  }

  // The store has a stamped range, whatever the cache holds.
  void renew(Page& page, const Section& part, Access access) {
    if (access == Access::overwrite) return;
    for (const Section& each : unstored(page, part)) store(page, each, true);
    page.pin.written.sections.subtract(part);
    array().traffic().read(page.number, page.span_in(part));
    page.loaded.add(part);
    page.note_stored(part);
  }

  static SectionSet unstored(const Page& page, const Section& section) {
    SectionSet parts = page.written().within(section);
    for (const Section& stored : page.stored) {
      if (parts.count(stored) != 0 && page.is_as_stored(stored.within(section)))
        parts.subtract(stored);
    }
    return parts;
  }

  void store(Page& page, const Section& part, bool has_generation) {
    if (has_generation) {
      array().traffic().supersede(page.number, page.span_in(part));
    } else {
      if (page.bar != Notice::host_at_work) array().fence();
      array().write(page.span_in(part));
    }
  }

  void store_or_strand(Page& page, const Section& part) {
    try {
      store(page, part, false);
    } catch (const PagingError& error) {
      array().strand(page.span_in(part), error.what());
    }
  }

  detail::ArrayHandle view_;
  detail::Grid grid_;
  std::map<std::size_t, Page> pinned_;
  std::vector<std::unique_ptr<detail::HostFrame>> spare_;
};

HostPager::HostPager(std::initializer_list<Named> named) {
  // It takes no frames, but asks no more than a Pager could, so code moves freely between the two.
  std::map<const detail::Cache*, std::uint64_t> asked;
  for (const auto& [view, pins] : named) {
    detail::PagedArray& array = view->array();
    array.array().standing().require_settled(array.name());
    array.require_sound();
    const std::size_t frames = array.cache().plan().frames;
    std::uint64_t& total = asked[&array.cache()];
    total = std::max(total + pins, pins);
    if (total > frames)
      array.refuse({Trouble::more_pins_than_frames, 0, detail::no_page, total, frames});
    const auto same =
        std::ranges::find(views_, &array, [](const auto& pages) { return &pages->array(); });
    (same != views_.end() ? *same : views_.emplace_back(std::make_unique<Pages>(*view)))->allowed +=
        pins;
  }
}

HostPager::~HostPager() = default;

HostPager::Pages& HostPager::pages_of(const detail::ArrayHandle& view) {
  const detail::PagedArray& array = view.array();
  const auto found =
      std::ranges::find(views_, &array, [](const auto& pages) { return &pages->array(); });
  if (found == views_.end()) array.refuse({Trouble::not_named});
  return **found;
}

bool HostPager::pin(const detail::ArrayHandle& view, const detail::Target& target, Access access,
                    bool read_only, Generation generation) {
  if (read_only && access != Access::read) view.array().refuse({Trouble::read_only});
  Pages& pages = pages_of(view);
  pages.fetch(pages.resolve(target), access, generation.number);
  return true;
}

void HostPager::read_ahead(const detail::ArrayHandle& view, const detail::Target& target) {
  view.array().traffic().read_ahead(
      view.array().traffic().section_of(pages_of(view).resolve(target)));
}

std::byte* HostPager::first_held(const detail::ArrayHandle& view, const detail::Target& target) {
  Pages& pages = pages_of(view);
  return pages.hold(pages.resolve(target));
}

bool HostPager::write_back(const detail::ArrayHandle& view, const detail::Target& target,
                           bool read_only, Generation generation) {
  if (read_only && generation.number != 0) view.array().refuse({Trouble::read_only});
  Pages& pages = pages_of(view);
  pages.flush(pages.resolve(target), generation.number);
  return true;
}

void HostPager::let_go(const detail::ArrayHandle& view, const detail::Target& target) {
  Pages& pages = pages_of(view);
  pages.unpin(pages.resolve(target));
}

}  // namespace larder
