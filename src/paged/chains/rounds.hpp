#pragma once

#include "paged/chains/steps.hpp"

namespace larder::detail {

/// Links that need nothing from beyond a periodic edge or from other ranks once they have begun.
/// Such elements are copied first, as ghosts, and the links advance those too.
struct Round {
  std::size_t first_link = 0;
  std::size_t end_link = 0;
  /// It is one link, which runs as an ordinary loop. It then has no fields or steps.
  bool is_alone = false;
  /// Why it is alone, or why it ends before the chain does.
  std::string cause{};
  std::vector<Field> fields{};
  std::vector<ChainStep> steps{};

  /// Whether a pass of one link may run as an ordinary loop. That would know nothing of ghosts, and
  /// would exchange halos with ranks that have planned otherwise.
  bool allows_plain_loops() const {
    return std::ranges::all_of(fields, [](const Field& field) {
      return field.ghosts.empty() && field.share() == nullptr;
    });
  }
};

bool is_one_queue(const Loop& one, const Loop& other);

/// What each link may do beyond the elements that this process owns. Ranks that share Views make it
/// together, and then cut the chain at the same links.
class Repeats {
 public:
  /// Where no View is shared, `unrolls` is asked if a halo is periodic. If it says no, such a halo
  /// counts as the whole of its axis.
  Repeats(const Script& script, const std::function<bool()>& unrolls);

  /// Collective. Returns whether the rounds have changed, as those of some rank did not fit.
  bool give_up_ghosts_unless(bool fits);
  std::vector<Round> rounds() const;

 private:
  /// An axis of the grid, along which ghosts are kept.
  struct GhostAxis {
    std::size_t axis = 0;
    bool wraps = false;
    /// Where one rank's elements end and another's begin.
    std::vector<std::int64_t> seams{};
    std::int64_t deepest = 0;
  };
  struct Verdict {
    std::string obstacle{};
    /// Of all ranks together.
    Section range{};
    /// Whether it follows the grid element by element, so that `range` says what it touches.
    bool is_regular = false;
    /// Whether its iterations may run again where their elements are ghosts.
    bool is_repeatable = false;
  };
  /// By field and axis: how many ghosts must be right.
  using Depths = std::vector<Offsets>;

  void choose_grid(const std::function<bool()>& unrolls);
  bool is_on_grid(const Field& field) const;
  void judge(std::size_t link);
  void agree();
  bool stays_near_home(std::size_t link) const;
  const Touch* anchor_of(std::size_t link) const;
  Section share_of(std::size_t link) const;
  bool meets_a_seam(std::size_t link, const GhostAxis& ghost, std::int64_t depth) const;
  std::string deepen(std::size_t link, Depths& depths, Offsets& excess) const;
  void forget_overwritten(std::size_t link, Depths& depths) const;
  void add_steps(Round& round, std::size_t link, const Offsets& excess) const;
  void add_image(Round& round, std::size_t link, const Section& range, const Offsets& shift) const;
  void add_ghosts(Round& round, const Depths& deepest, const Depths& at_start) const;

  const Script& script_;
  /// The fields that are like this one have ghosts.
  const Field* grid_ = nullptr;
  Ranks* ranks_ = nullptr;
  std::vector<GhostAxis> axes_;
  std::vector<Verdict> verdicts_;
};

}  // namespace larder::detail
