#include "store/blobs/unsaved_bytes.hpp"

#include <bit>

namespace larder::detail {
namespace {

constexpr std::uint64_t all_marked = ~std::uint64_t{0};

// A run takes 64 bytes of the heap, which as bits would stand for 512.
std::size_t most_runs_in(std::size_t size) { return std::max<std::size_t>(size / 512, 64); }

}  // namespace

void UnsavedBytes::add(std::span<const Run> runs, std::size_t size) {
  if (bits_.empty() && runs_.size() + runs.size() <= most_runs_in(size)) {
    for (const Run run : runs) runs_.add(run);
    return;
  }
  const std::vector<Run> earlier = runs_.all();
  const std::size_t end = std::max(size, earlier.empty() ? 0 : earlier.back().end);
  bits_.resize(std::max(bits_.size(), end / 64 + 1));
  runs_ = {};
  for (const Run run : earlier) mark(run);
  for (const Run run : runs) mark(run);
}

void UnsavedBytes::mark(Run run) {
  for (std::size_t at = run.begin; at < run.end;) {
    const std::size_t count = std::min(run.end - at, 64 - at % 64);
    bits_[at / 64] |= all_marked >> (64 - count) << at % 64;
    at += count;
  }
}

std::size_t UnsavedBytes::first_unmarked(std::size_t from) const {
  std::uint64_t wanted = all_marked << from % 64;
  for (std::size_t word = from / 64; word < bits_.size(); ++word, wanted = all_marked) {
    const std::uint64_t found = ~bits_[word] & wanted;
    if (found != 0) return 64 * word + static_cast<std::size_t>(std::countr_zero(found));
  }
  return 64 * bits_.size();
}

std::vector<Run> UnsavedBytes::all() const {
  if (bits_.empty()) return runs_.all();
  // A bit that differs from the one before it begins a run, or ends one. The last is never marked.
  const auto edges_in = [&](std::size_t word) {
    return bits_[word] ^ (bits_[word] << 1 | (word == 0 ? 0 : bits_[word - 1] >> 63));
  };
  std::size_t count = 0;
  for (std::size_t word = 0; word < bits_.size(); ++word)
    count += static_cast<std::size_t>(std::popcount(edges_in(word)));
  std::vector<Run> runs(count / 2);
  for (std::size_t word = 0, edge = 0; word < bits_.size(); ++word) {
    for (std::uint64_t edges = edges_in(word); edges != 0; edges &= edges - 1, ++edge) {
      (edge % 2 == 0 ? runs[edge / 2].begin : runs[edge / 2].end) =
          64 * word + static_cast<std::size_t>(std::countr_zero(edges));
    }
  }
  return runs;
}

bool UnsavedBytes::covers(Run run) const {
  return bits_.empty() ? runs_.covers(run) : first_unmarked(run.begin) >= run.end;
}

}  // namespace larder::detail
