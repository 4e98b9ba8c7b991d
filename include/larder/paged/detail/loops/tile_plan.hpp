#pragma once

#include <string>
#include <vector>

#include <larder/paged/detail/array_handle.hpp>
#include <larder/paged/detail/loops/ghosts.hpp>
#include <larder/paged/halo.hpp>

// How a tile loop is cut. A cell is the part of the loop's box on one page of its leading View.
// A team, or a crew of them, takes a cell and cuts it into tiles.
namespace larder::detail {

class HaloExchange;

struct TileSchedule {
  enum Pass : std::uint8_t { all, interior, border };

  std::uint64_t cells = 0;
  Word crew = 1;
  Word ahead = 0;  ///< Cells between one whose pages are asked for and one that is worked on.
  Word lag = 0;    ///< Cells between one that is worked on and one whose pages are let go.
  bool retires = false;
  Pass pass = all;
  /// A count of the teams that have begun, and then a word for each crew. Null if teams go by
  /// their league rank, and are no crew.
  Word* words = nullptr;
};

/// One View of a loop, with its axes as the user counts them.
struct LoopOperand {
  ArrayHandle handle;
  Access access = Access::read;
  bool left = false;
  Generation generation{};
  std::vector<std::int64_t> halo{};
  std::vector<Edge> edges{};

  // Chosen by the loop.
  Word buffer_bytes = 0;  ///< Zero without a halo.
  Word for_crew = 1;
  HaloExchange* exchange = nullptr;  ///< Null unless other ranks send its halo.
  Ghosts ghosts{};

  bool has_halo() const {
    return std::ranges::any_of(halo, [](std::int64_t width) { return width != 0; });
  }
};

/// The host's side of one tile loop.
class TileLoop {
 public:
  /// `teams` of `team_size` can run at once. Throws `UsageError` for a loop that cannot be right,
  /// and `PagingError` if a cache is too small for it.
  TileLoop(std::string label, const Section& box, std::vector<LoopOperand> operands,
           std::size_t teams, int team_size, bool on_device);

  const std::vector<LoopOperand>& operands() const { return operands_; }
  const LoopOperand& lead() const { return operands_[lead_]; }
  const TileSchedule& schedule() const { return schedule_; }
  std::size_t words() const;
  std::size_t scratch_bytes() const;

  /// Waits for the generations of the box, and sends other ranks their halos. Returns whether those
  /// of the halo have come too.
  bool await_box() const;
  void await_halo() const;
  /// Stamps what the loop has written with its generations.
  void publish() const;
  /// Fences, and throws the loop's failure.
  void check() const;

 private:
  [[noreturn]] void refuse(const std::string& cause) const;
  void check_operands();
  void join_neighbours();
  void check_order_through_home(const LoopOperand& operand) const;
  void await_readers(const LoopOperand& written) const;
  void size_buffers(bool on_device);
  void count_pages_of_a_cell(std::size_t crew);
  std::size_t cells_at_once() const;
  void form_crews(std::size_t teams, int team_size);

  std::string label_;
  Section box_;
  std::vector<LoopOperand> operands_;
  std::size_t lead_ = 0;
  Axes cell_;  ///< The largest.
  TileSchedule schedule_;
};

/// What a kernel knows of one View, with its axes in the leading View's storage order.
template <std::size_t rank, std::size_t value_bytes>
struct OperandPlan {
  ViewState* view = nullptr;
  Kokkos::Array<Word, rank> page{};
  Kokkos::Array<Word, rank> halo{};
  Kokkos::Array<Edge, rank> edge{};
  Access access = Access::read;
  bool is_ordered = false;
  bool flipped = false;  ///< Its own storage order is the reverse.
  Word element = 0;
  Word buffer_bytes = 0;
  Word for_crew = 1;
  Ghosts ghosts{};
  Kokkos::Array<std::uint64_t, (value_bytes + 7) / 8> value{};  ///< Of a constant edge.

  KOKKOS_FUNCTION bool has_halo() const { return buffer_bytes != 0; }
};

template <std::size_t axes, std::size_t count, std::size_t value_bytes>
struct TilePlan {
  static constexpr std::size_t rank = axes;
  static constexpr std::size_t views = count;
  using Operand = OperandPlan<rank, value_bytes>;

  Index<rank> shape;
  Box<rank> box;
  Index<rank> page;  ///< The leading View's.
  Kokkos::Array<Operand, views> operands;
  TileSchedule schedule;

  KOKKOS_FUNCTION Box<rank> cell(std::uint64_t number) const {
    Box<rank> found;
    for (std::size_t axis = rank; axis-- > 0;) {
      const std::uint64_t first = box.begin[axis] / page[axis];
      const std::uint64_t along = (box.end[axis] - 1) / page[axis] + 1 - first;
      found.begin[axis] = (first + number % along) * page[axis];
      found.end[axis] = found.begin[axis] + page[axis];
      number /= along;
    }
    return found.within(box);
  }

  /// An interior cell needs nothing from outside the loop's box.
  KOKKOS_FUNCTION bool is_in_pass(const Box<rank>& part) const {
    if (schedule.pass == TileSchedule::all) return true;
    bool interior = true;
    for (std::size_t view = 0; view < views; ++view) {
      for (std::size_t axis = 0; axis < rank; ++axis) {
        const Word halo = operands[view].halo[axis];
        interior = interior && (box.extent(axis) == shape[axis] ||
                                (part.begin[axis] >= box.begin[axis] + halo &&
                                 part.end[axis] + halo <= box.end[axis]));
      }
    }
    return interior == (schedule.pass == TileSchedule::interior);
  }
};

/// Buffers are aligned for any element, and a scratch request allows for that.
inline constexpr std::size_t buffer_alignment = 256;

}  // namespace larder::detail
