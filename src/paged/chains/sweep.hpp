#pragma once

#include "core/system/workers.hpp"
#include "paged/chains/slider.hpp"

namespace larder::detail {

/// What is thrown around a failure, to say where in the chain it was.
struct Culprit : std::nested_exception {
  Culprit(std::size_t at_link, std::optional<std::size_t> in_field)
      : link(at_link), field(in_field) {}

  std::size_t link;
  std::optional<std::size_t> field;
};

/// Runs one pass, and keeps other loops off its Views meanwhile.
class Sweep {
 public:
  Sweep(const Script& script, const Round& round, const Bearings& bearings, const Pass& pass,
        std::span<const Origin> origins);

  /// Gives each View its windows. Throws `OutOfMemory`, and then has lost nothing.
  void allocate();
  /// Sets `has_begun` before its first kernel. Throws a `Culprit`.
  void run(bool& has_begun);

 private:
  template <class Action>
  void with_blame(std::size_t field, bool writes, const Action& action) const;
  void fill_resident(std::size_t field) const;
  void leave_resident(std::size_t field) const;
  void run_column(const Tiles& parts, std::int64_t column);
  void run_part_beside_transfers(const Tiles& parts, const Point& tile, Workers& movers);
  void run_part(const Tiles& parts, const Point& tile);
  void launch(const ChainStep& step, const Section& iterations);
  void fill_margin(const Touch& touch, const Section& wanted, StridedSpan window) const;

  const Script& script_;
  const Round& round_;
  const Bearings& bearings_;
  const Pass& pass_;
  std::span<const Origin> origins_;
  std::span<const ChainStep> steps_;
  std::shared_ptr<const Queue> queue_;
  std::vector<std::size_t> resident_;
  std::vector<std::size_t> streaming_;
  std::vector<std::unique_lock<std::recursive_mutex>> turns_;
  std::vector<Residence::Lock> locks_;
  /// By field.
  std::vector<std::unique_ptr<Slider>> sliders_;
  std::vector<std::optional<StridedSpan>> spans_;
  std::vector<Window> windows_;
};

}  // namespace larder::detail
