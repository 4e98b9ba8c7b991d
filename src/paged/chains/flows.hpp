#pragma once

// Which elements must be loaded before some steps, and which stored after them.

#include "paged/chains/rounds.hpp"

namespace larder::detail {

struct Flow {
  /// What is read before it is overwritten.
  SectionSet loaded{};
  SectionSet written{};
};

/// By field, for the paged ones. `ranges` has the iterations that each of `steps` runs.
std::vector<Flow> flows_of(std::span<const Field> fields, std::span<const ChainStep> steps,
                           std::span<const Section> ranges);

/// By field: what the round neither reads nor keeps from one of its steps on.
std::vector<SectionSet> dead_before(const Round& round, std::size_t step);

/// Sets `dead` in the fields of each round.
void find_dead(const Script& script, std::span<const Links::Discard> discards,
               std::span<Round> rounds);

/// The transfers of a field that streams, in pieces that suit its store.
struct Transfers {
  SectionSet loaded;
  SectionSet stored;
};
/// They stay within `window`.
Transfers transfers_of(const Field& field, const Flow& flow, const SectionSet& dead,
                       const Section& window);

}  // namespace larder::detail
