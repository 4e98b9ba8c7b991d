#pragma once

#include "paged/loops/ring.hpp"

namespace larder::detail {

/// Runs one range of a loop: it brings the windows into place, launches each part, and returns what
/// was written. While it lives, it has its Views to itself.
class Stager {
 public:
  using Launch = std::function<void(const Part&)>;

  /// Throws a failure that sticks to one of the Views.
  Stager(const Loop& loop, std::span<const Operand> operands, const Section& range);

  void run(const Launch& launch);

 private:
  using Steps = std::vector<Ring::Step>;

  void lock_residences();
  void take_turns();
  bool has_all_windows() const;
  LoopPlan allocate();
  void adopt(const LoopPlan& plan);

  void fill_window(const Operand& operand) const;
  void note_written(const Section& iterations) const;
  void launch_part(const Section& part, const Steps& steps, const Launch& launch) const;
  void run_in_place(const Launch& launch);
  void require_ghosts_kept() const;

  Steps prepare(const Parts& parts, std::size_t number, Steps* before);
  void load(const Steps& steps, const Queue* threads) const;
  void store(const Steps& steps, const Queue* threads) const;
  void carry(const Steps& steps) const;
  void spread_margins(const Steps& steps) const;
  void run_in_turn(const Parts& parts, const Launch& launch);
  void run_overlapped(const Parts& parts, const Launch& launch);

  const Loop& loop_;
  const Queue& queue_;
  std::span<const Operand> operands_;
  Section range_;
  std::vector<std::unique_lock<std::recursive_mutex>> turns_;
  std::vector<Residence::Lock> locks_;
  /// One for each operand, and null for one that is resident.
  std::vector<std::unique_ptr<Ring>> ring_of_;
  std::vector<Ring*> rings_;
  std::size_t launched_ = 0;
};

}  // namespace larder::detail
