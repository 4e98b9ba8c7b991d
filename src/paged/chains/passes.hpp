#pragma once

#include "paged/chains/flows.hpp"
#include "paged/chains/sizing.hpp"

namespace larder::detail {

/// Steps that move their data once. It refers to no View, so a later chain may use it again.
struct Pass {
  struct View {
    Track track{};
    /// The box of the window that it keeps. Without one, a paged View streams.
    std::optional<Section> resident{};
    /// Of the largest window, if it streams.
    Axes extents{};
    std::size_t box_thickness = 0;
    /// Along axis 0, its windows begin and end on multiples of this.
    std::size_t grain = 1;
    /// For the pass as a whole.
    Flow flow{};
    SectionSet dead{};
  };

  /// Its tiles are the parts. Without extents, its one link runs as an ordinary loop.
  Tiling parts;
  /// Within a part, these run one after another. Their tiles are the blocks.
  std::vector<Tiling> bands{};
  /// By field.
  std::vector<View> views{};
  /// Whether transfers run beside the kernels.
  bool has_boxes = false;
  /// Why it ends before its round does.
  std::string cause{};

  bool is_plain_loop() const { return parts.extents == Point(); }
};

struct RoundPlan {
  Bearings bearings;
  std::vector<Pass> passes{};
};

struct PassOptions {
  std::size_t first_step = 0;
  /// What each cache may take is divided by this.
  std::size_t caution = 1;
  std::optional<std::size_t> block_bytes{};
};

/// For the memory that each cache has now. Throws `NoRoom` if a round that allows no plain loops
/// cannot be made to fit. It remembers the last few plans.
std::shared_ptr<const RoundPlan> plan_round(const Script& script, const Round& round,
                                            const PassOptions& options);

/// Whether all the chain's data fits the caches and is too little to be worth blocks.
bool is_at_hand(const Script& script, std::optional<std::size_t> block_bytes);

/// The iterations of a tiling's steps.
std::vector<Section> ranges_of(const Round& round, const Tiling& tiling);

/// Calls `launch(step, iterations)` for each block of a part, in order. `ranges` has the part's
/// iterations.
void for_each_block(const Pass& pass, const Bearings& bearings, std::span<const Section> ranges,
                    const std::function<void(std::size_t, const Section&)>& launch);

}  // namespace larder::detail
