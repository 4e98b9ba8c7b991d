#pragma once

#include "paged/chains/passes.hpp"

namespace larder::detail {

/// How a whole chain is to run, with the memory that there is now.
class Schedule {
 public:
  /// Ranks that share its Views make it together.
  Schedule(std::span<const std::unique_ptr<Link>> links, std::span<const Links::Discard> discards,
           std::optional<std::size_t> block_bytes);

  std::string text() const;
  /// A failure names the loop and the View, and leaves what was written spoiled.
  void run();

 private:
  void make_rounds(const Repeats& repeats, std::span<const Links::Discard> discards);
  std::shared_ptr<const RoundPlan> plan_with_true_regions(Round& round,
                                                          const PassOptions& options) const;
  void require_sound_inputs() const;
  void run_alone(std::size_t link);
  void run_round(std::size_t number);
  [[noreturn]] void fail(std::size_t link, std::optional<std::size_t> field) const;

  Script script_;
  std::optional<std::size_t> block_bytes_;
  std::vector<Round> rounds_;
  /// Null for a round that is alone.
  std::vector<std::shared_ptr<const RoundPlan>> plans_;
  bool has_begun_ = false;
};

}  // namespace larder::detail
