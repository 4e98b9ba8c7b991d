#include "paged/chains/ghosts.hpp"

namespace larder::detail {

void Origin::ask_for_ghosts() {
  if (field_.ghosts.empty()) return;
  field_.array->collect();
  Share* const share = field_.share();
  if (share == nullptr) return;
  HaloExchange& exchange =
      share->exchanges.try_emplace(field_.given, *field_.array, field_.given).first->second;
  if (!exchange.has_neighbours()) return;
  exchange_ = &exchange;
  exchange_->begin(0);
}

void Origin::receive_ghosts() {
  if (field_.ghosts.empty()) return;
  if (exchange_ != nullptr) exchange_->finish();
  SectionSet shell(field_.with_ghosts());
  shell.subtract(field_.own);
  Field narrower = field_;
  narrower.ghosts = field_.given;
  const Section given = narrower.with_ghosts();
  Section images = field_.own;
  for (std::size_t axis = 0; axis < images.rank(); ++axis) {
    const bool wraps = field_.ghosts[axis].wraps;
    set_axis(images, axis, wraps ? -1 : 0, wraps ? 2 : 1);
  }
  for (const Section& piece : shell) {
    const StridedBox box = StridedBox::dense(piece, field_.order, field_.element);
    const std::string label = field_.name() + " halo";
    const Allocation& memory =
        memory_.emplace_back(Request{label, box.bytes(), Where::host}, Placement{});
    const StridedSpan& ghost = ghosts_.emplace_back(box, memory.address());
    if (!contains(given, piece)) fill(ghost, {});
    if (is_empty(overlap(piece, given))) continue;
    for_each_index(images, field_.order, [&](const Axes& image) {
      Offsets shift{};
      for (std::size_t axis = 0; axis < image.size(); ++axis)
        shift[axis] = static_cast<std::int64_t>(image[axis] * field_.shape[axis]);
      fill_from_image(ghost.part(overlap(piece, given)), shift);
    });
  }
}

void Origin::fill_from_image(const StridedSpan& ghost, const Offsets& shift) const {
  StridedSpan moved = ghost;
  for (std::size_t axis = 0; axis < ghost.section.rank(); ++axis) {
    set_axis(moved.section, axis, lower(ghost.section, axis) - shift[axis],
             upper(ghost.section, axis) - shift[axis]);
  }
  if (const Section own = overlap(moved.section, field_.own); !is_empty(own))
    field_.array->read(moved.part(own), PagedArray::Frames::current);
  if (exchange_ == nullptr) return;
  for (const StridedSpan& sent : exchange_->received()) {
    if (const Section common = overlap(moved.section, sent.section); !is_empty(common))
      copy(moved.part(common), sent);
  }
}

void Origin::load_ghosts(const StridedSpan& window) const {
  for (const StridedSpan& ghost : ghosts_) {
    if (const Section common = overlap(window.section, ghost.section); !is_empty(common))
      bus().upload(window.part(common), ghost);
  }
}

void Origin::store_ghosts(const StridedSpan& window) const {
  for (const StridedSpan& ghost : ghosts_) {
    if (const Section common = overlap(window.section, ghost.section); !is_empty(common))
      bus().download(ghost.part(common), window);
  }
}

void Origin::load(const StridedSpan& window, const Queue* threads) const {
  if (const Section own = overlap(window.section, field_.own); !is_empty(own))
    bus().load(field_.array->traffic(), window.part(own), threads);
  load_ghosts(window);
}

void Origin::store(const StridedSpan& window, const Queue* threads) const {
  if (const Section own = overlap(window.section, field_.own); !is_empty(own))
    bus().store(field_.array->traffic(), window.part(own), latest_revision, threads);
  store_ghosts(window);
}

}  // namespace larder::detail
