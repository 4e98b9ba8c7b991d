#include "ledger/ranking.hpp"

#include <algorithm>

#include "ledger/state.hpp"

namespace larder::detail {

bool Ranking::ByBytes::operator()(const Band& one, const Band& other) const {
  return one.second != other.second ? one.second > other.second
                                    : one.first->name < other.first->name;
}

void Ranking::note_change(ShelfNode& shelf) noexcept {
  ShelfNode* top = &shelf;
  while (top->depth > 1) top = top->parent;
  if (top->depth == 0 || std::exchange(top->standing.has_changed, true)) return;
  top->standing.next_changed = std::exchange(changed_, top);
}

// It can be repeated after an insertion has thrown.
void Ranking::rank(ShelfNode& shelf) {
  for (const Where where : all_places) {
    const std::size_t bytes = shelf.tally[where].granted;
    std::size_t& ranked = shelf.standing.bytes[where];
    if (bytes == ranked) continue;
    if (bytes != 0) bands_[where].emplace(&shelf, bytes);
    bands_[where].erase({&shelf, std::exchange(ranked, bytes)});
  }
}

std::vector<Ranking::Band> Ranking::largest(Where where, std::size_t count) {
  for (; changed_ != nullptr; changed_ = changed_->standing.next_changed) {
    rank(*changed_);
    changed_->standing.has_changed = false;
  }
  std::vector<Band> chosen(std::min(count, bands_[where].size()));
  std::copy_n(bands_[where].begin(), chosen.size(), chosen.begin());
  std::ranges::sort(chosen, {},
                    [](const Band& band) -> const std::string& { return band.first->name; });
  return chosen;
}

}  // namespace larder::detail
