#include "paged/cache/view_frames.hpp"

#include "core/system/workers.hpp"

namespace larder::detail {

void ViewFrames::write_back(Word index) {
  for (const Frame& frame = directory_.frame(index); frame.dirty.count != 0;
       directory_.clean_last(index)) {
    const Fragment fragment = frame.dirty.last();
    const Fragment whole = traffic_.geometry().whole(frame.page & ~private_bit);
    if (const auto draft =
            fragment == whole && cache_.is_on_device() ? traffic_.draft(frame.page) : nullptr) {
      directory_.download(index, draft->memory(), draft->size());
      traffic_.commit(frame.page, draft, frame.revision);
      continue;
    }
    const std::byte* const bytes =
        directory_.bytes(index, traffic_.geometry().span(fragment, whole));
    traffic_.write(frame.page, traffic_.span_in(frame.page, fragment, bytes), frame.revision);
  }
}

// One page that cannot be stored does not hold back the others.
void ViewFrames::write_back_all(const std::optional<Section>& section) {
  if (cache_.get(&state_->may_be_dirty) == 0) return;
  std::vector<Word> frames = directory_.frames_of(state_);
  std::ranges::sort(frames, {}, [&](Word frame) { return directory_.frame(frame).page; });
  try_all(frames.size(), [&](std::size_t i) {
    const Section page =
        traffic_.grid().section_of(directory_.frame(frames[i]).page & ~private_bit);
    if (!section || !page.within(*section).empty()) write_back(frames[i]);
  });
  if (!section) cache_.put(&state_->may_be_dirty, 0);
}

bool ViewFrames::copy_if_current(Word index, const StridedSpan& out) {
  const Frame& frame = directory_.frame(index);
  if (frame.state != Frame::valid || traffic_.changes().last_change(frame.page) > frame.revision)
    return false;
  copy_from_frame(index, out);
  return true;
}

void ViewFrames::copy_from_frame(Word index, const StridedSpan& out) {
  const StridedBox whole =
      traffic_.grid().strided_box_of(directory_.frame(index).page & ~private_bit);
  const ByteRun run{static_cast<Word>(whole.offset_of(out.section.begin)),
                    static_cast<Word>(whole.part(out.section).span())};
  copy(out, {whole, directory_.bytes(index, run)});
}

void ViewFrames::overlay(Word index, const StridedSpan& out) {
  const Frame& frame = directory_.frame(index);
  const std::uint64_t page = frame.page & ~private_bit;
  for (Word i = 0; i < frame.dirty.count; ++i) {
    const Fragment fragment = frame.dirty.items[i];
    const Section common = traffic_.section_of(page, fragment).within(out.section);
    for (const Section& part :
         traffic_.changes().surviving(page, common, frame.revision, is_private(frame.page))) {
      copy_from_frame(index, out.part(part));
    }
  }
}

// Dirty bytes are laid over the store's rather than stored, so a full store cannot trap them.
bool ViewFrames::read(std::size_t page, const StridedSpan& out, bool from_clean_frames) {
  const Word shared = directory_.find(state_, id_, page);
  const Word unstored = directory_.find(state_, id_, page | private_bit);
  if (from_clean_frames && shared != nothing && unstored == nothing && copy_if_current(shared, out))
    return true;
  const bool is_dirty = shared != nothing && directory_.frame(shared).dirty.count != 0;
  if (!is_dirty && unstored == nothing) return false;
  const Geometry& geometry = traffic_.geometry();
  const bool is_all_there =
      is_dirty && directory_.frame(shared).dirty.covers(geometry, geometry.whole(page)) &&
      traffic_.changes().last_change(page) <= directory_.frame(shared).revision;
  if (!is_all_there) traffic_.read(page, out);
  if (is_dirty) overlay(shared, out);
  if (unstored != nothing) overlay(unstored, out);
  return true;
}

void ViewFrames::evict(std::size_t page) {
  for (const std::uint64_t listed : {std::uint64_t{page}, page | private_bit}) {
    for (Word frame = nothing; (frame = directory_.find(state_, id_, listed)) != nothing;
         directory_.drop(frame))
      write_back(frame);
  }
}

void ViewFrames::drop_all() {
  if (cache_.get(&state_->misses) == 0) return;
  for (const Word frame : directory_.frames_of(state_)) directory_.drop(frame);
}

}  // namespace larder::detail
