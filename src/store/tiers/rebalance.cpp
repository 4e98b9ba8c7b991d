// Gives the fastest tiers to the blobs that score most. Equals stay where they are, so a scan of
// a large array does not push every page through RAM.

#include <algorithm>
#include <tuple>

#include "store/tiers/tiers.hpp"

namespace larder::detail {
namespace {

struct Move {
  Tag* tag;
  Tag::Standing blob;
  std::size_t from;
  std::size_t to;
};

}  // namespace

void Tiers::rebalance() {
  const std::vector<std::shared_ptr<Tag>> all = all_tags();
  const std::size_t below = tier_count();  // The home, where there is one.
  for (Level& level : levels_) level.lowest = 1;
  std::vector<Move> moves;
  for (const auto& known : all) {
    for (Tag::Standing& blob : known->standings()) {
      const std::size_t from = blob.level != nullptr ? blob.level->index : below;
      moves.push_back({known.get(), std::move(blob), from, below});
    }
  }
  std::ranges::sort(moves, std::greater(), [&](const Move& move) {
    return std::tuple(move.blob.wanted, move.blob.score, below - move.from);
  });

  std::vector<std::size_t> planned(below);
  for (Move& move : moves) {
    const float score = move.blob.wanted != 0 ? 1 : move.blob.score;
    for (std::size_t rank = 0; const Level* const level = choice(score, rank); ++rank) {
      if (level->index == below) break;
      const std::size_t bytes = level == move.blob.level ? move.blob.footprint : move.blob.size;
      if (bytes > level->tier->capacity() - planned[level->index]) continue;
      planned[level->index] += bytes;
      move.to = level->index;
      break;
    }
    if (move.to == below && !home_) move.to = move.from;
    if (move.to == move.from && move.to != below) levels_[move.to].note_score(move.blob.score);
  }

  // Those that go furthest down leave first, and make room.
  std::erase_if(moves, [](const Move& move) { return move.to == move.from; });
  std::ranges::sort(moves, std::greater(), [](const Move& move) {
    return std::tuple(move.to, move.blob.wanted, move.blob.score);
  });
  const auto make = [&](const Move& move, bool overfill = false) {
    try {
      if (closing_ || !move.tag->move(move.blob.name,
                                      move.to != below ? &levels_[move.to] : nullptr, overfill)) {
        return false;
      }
    } catch (const std::exception&) {
      return false;  // It stays where it is, and whoever reads or syncs it is told.
    }
    ++(move.to < move.from ? levels_[move.to].promotions : levels_[move.from].demotions);
    return true;
  };
  std::erase_if(moves, make);
  // Full tiers can only swap: one blob goes down before there is room, and another then comes up.
  std::vector<std::deque<Move>> rising(levels_.size());
  for (const Move& move : moves) {
    if (move.to < move.from) rising[move.from].push_back(move);
  }
  for (const Move& move : moves) {
    if (move.to < move.from || make(move)) continue;
    std::deque<Move>& leaving = rising[move.to];
    const bool has_made_room = !leaving.empty() &&
                               levels_[move.to].used <= levels_[move.to].tier->capacity() &&
                               make(move, true);
    while (has_made_room && !leaving.empty() && make(leaving.front())) leaving.pop_front();
  }
  for (const std::deque<Move>& rest : rising) std::ranges::for_each(rest, make);
  for (const Move& move : moves) levels_[move.from].note_score(move.blob.score);
}

}  // namespace larder::detail
