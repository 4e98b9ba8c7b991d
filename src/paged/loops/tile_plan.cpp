#include <climits>
#include <set>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>
#include <larder/paged/copy.hpp>

#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::detail {
namespace {

// A buffer stays in a core's own cache, or leaves a device's scratch memory small.
constexpr std::size_t host_buffer_bytes = 384 * KiB;
constexpr std::size_t device_buffer_bytes = 48 * KiB;
constexpr std::size_t most_scratch_bytes = 16 * MiB;
constexpr std::size_t read_ahead_bytes = 8 * MiB;
// A crew loads the pages that it overwrites, which is not worth it once the bus is the limit.
constexpr std::size_t teams_to_fill_a_bus = 64;
constexpr std::size_t fewest_elements_a_thread = 64;

const Grid& grid_of(const LoopOperand& operand) { return operand.handle.array().traffic().grid(); }

// A disk is kept busy by bytes, and a service by requests.
std::size_t pages_ahead(const std::vector<LoopOperand>& operands, std::size_t page_bytes) {
  std::size_t pages = std::min<std::size_t>(divide_up(read_ahead_bytes, page_bytes), 64);
  for (const LoopOperand& operand : operands) {
    const std::size_t requests = operand.handle.array().array().requests_at_once();
    if (requests > io_threads) pages = std::max(pages, threads_for(4 * page_bytes, 2 * requests));
  }
  return pages;
}

// The frames that a loop takes from each cache, by what `pages` says of each View.
template <class Pages>
std::map<const Cache*, std::size_t> demand_of(const std::vector<LoopOperand>& operands,
                                              const Pages& pages) {
  std::map<const Cache*, std::size_t> demand;
  for (const LoopOperand& operand : operands)
    demand[&operand.handle.array().cache()] += pages(operand);
  return demand;
}

}  // namespace

void require_extents(const ArrayHandle& paged, const Section& box, const Axes& extents) {
  if (box.extents() == extents) return;
  throw UsageError(concat("cannot copy between a box of ", format_extents(box.extents()), " in ",
                          quote(paged.label()), " and a View of ", format_extents(extents),
                          ": their shapes differ"));
}

TileLoop::TileLoop(std::string label, const Section& box, std::vector<LoopOperand> operands,
                   std::size_t teams, int team_size, bool on_device)
    : label_(std::move(label)), box_(box), operands_(std::move(operands)) {
  check_operands();
  join_neighbours();
  const auto writer = std::ranges::find_if(
      operands_, [](const LoopOperand& each) { return each.access != Access::read; });
  lead_ = writer != operands_.end() ? static_cast<std::size_t>(writer - operands_.begin()) : 0;
  const Grid& pages = grid_of(lead());
  schedule_.cells = box.empty() ? 0 : 1;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    cell_.push_back(std::min(pages.page_shape()[axis], box.extent(axis)));
    schedule_.cells *= divide_up(box.end[axis], pages.page_shape()[axis]) -
                       box.begin[axis] / pages.page_shape()[axis];
  }
  if (schedule_.cells > INT_MAX)
    refuse("its box lies on more than 2^31 pages; use larger pages, or several loops");
  if (box.empty()) return;
  size_buffers(on_device);

  const auto all_pages =
      demand_of(operands_, [](const LoopOperand& each) { return grid_of(each).page_count(); });
  const bool streams = std::ranges::any_of(
      all_pages, [](const auto& each) { return each.second > each.first->plan().frames; });
  form_crews(streams ? std::min(teams, teams_to_fill_a_bus) : teams, team_size);
  const std::size_t at_once = std::min(cells_at_once(), divide_up(teams, schedule_.crew));
  const bool shares_pages = std::ranges::any_of(operands_, [&](const LoopOperand& each) {
    return each.has_halo() || grid_of(each).page_shape() != pages.page_shape();
  });
  schedule_.retires = streams && shares_pages;
  schedule_.lag = static_cast<Word>(std::min(2 * (at_once - 1), cells_at_once() / 4));
  schedule_.ahead = static_cast<Word>(at_once + pages_ahead(operands_, pages.page_bytes()));
}

void TileLoop::refuse(const std::string& cause) const {
  throw UsageError(concat("the tile loop ", quote(label_), " is refused: ", cause));
}

void TileLoop::check_operands() {
  const ArrayHandle& first = operands_.front().handle;
  for (LoopOperand& operand : operands_) {
    const std::string name = operand.handle.label();
    if (operand.handle.shape() != first.shape()) {
      refuse(concat("the shapes of its Views differ: ", quote(first.label()), " is ",
                    format_extents(first.shape()), " and ", quote(name), " is ",
                    format_extents(operand.handle.shape())));
    }
    if (std::ranges::min(operand.halo) < 0)
      refuse(concat("the halo of ", quote(name), " has a negative width"));
    for (const LoopOperand& other : operands_) {
      if (&other == &operand || &other.handle.array().array() != &operand.handle.array().array())
        continue;
      if (operand.has_halo() && other.access != Access::read) {
        refuse(concat("it reads a halo from ", quote(name),
                      ", which it also writes, so tiles would see each other's results; write to a "
                      "second View"));
      }
      if (operand.has_halo() && other.handle.state() == operand.handle.state()) {
        refuse(concat("it names ", quote(name), " twice; read it once, with the widest halo"));
      }
      if (operand.access == Access::overwrite) operand.access = Access::update;
    }
  }
  for (std::size_t axis = 0; axis < box_.rank(); ++axis) {
    if (box_.begin[axis] <= box_.end[axis] && box_.end[axis] <= first.shape()[axis]) continue;
    refuse(concat("its box is out of bounds, with [", static_cast<std::int64_t>(box_.begin[axis]),
                  ", ", static_cast<std::int64_t>(box_.end[axis]), ") on axis ", axis, " of ",
                  format_extents(first.shape())));
  }
  const auto pins = demand_of(operands_, [](const LoopOperand& /*each*/) { return 1; });
  for (const LoopOperand& operand : operands_) {
    const std::size_t wanted = pins.at(&operand.handle.array().cache());
    if (wanted > operand.handle.frames()) {
      operand.handle.array().refuse(
          {Trouble::more_pins_than_frames, 0, no_page, wanted, operand.handle.frames()});
    }
  }
}

void TileLoop::size_buffers(bool on_device) {
  const auto haloed =
      static_cast<std::size_t>(std::ranges::count_if(operands_, &LoopOperand::has_halo));
  for (LoopOperand& operand : operands_) {
    if (!operand.has_halo()) continue;
    auto least = static_cast<double>(grid_of(operand).element());
    double most = least;
    for (std::size_t axis = 0; axis < cell_.size(); ++axis) {
      least *= 1 + 2 * static_cast<double>(operand.halo[axis]);
      most *= static_cast<double>(cell_[axis]) + 2 * static_cast<double>(operand.halo[axis]);
    }
    const auto limit = static_cast<double>(most_scratch_bytes) / static_cast<double>(haloed);
    if (least > limit) {
      refuse(concat("the halo of one element of ", quote(operand.handle.label()),
                    " takes more than the limit of ", format_size(most_scratch_bytes / haloed)));
    }
    const auto usual = static_cast<double>(on_device ? device_buffer_bytes : host_buffer_bytes) /
                       static_cast<double>(haloed);
    operand.buffer_bytes = static_cast<Word>(std::min({std::max(usual, 8 * least), most, limit}));
  }
}

void TileLoop::count_pages_of_a_cell(std::size_t crew) {
  for (LoopOperand& operand : operands_) {
    std::size_t pages = 1;
    for (std::size_t axis = 0; axis < cell_.size(); ++axis) {
      const std::size_t page = grid_of(operand).page_shape()[axis];
      const auto width = static_cast<std::size_t>(operand.halo[axis]);
      const bool aligned = page == grid_of(lead()).page_shape()[axis];
      // A halo that wraps may pass a page that is cut short.
      const std::size_t beside = divide_up(width, page) * 2 + (width > 1 ? 1 : 0);
      pages *= std::min((aligned ? 1 : divide_up(cell_[axis] - 1, page) + 1) + beside,
                        grid_of(operand).counts()[axis]);
    }
    operand.for_crew = static_cast<Word>(std::min(pages, crew));
  }
}

std::size_t TileLoop::cells_at_once() const {
  std::size_t cells = schedule_.cells;
  for (const auto& [cache, pages] :
       demand_of(operands_, [](const LoopOperand& each) { return each.for_crew; })) {
    cells = std::min(cells, cache->plan().frames / pages);
  }
  return cells;
}

// The smallest crews that keep the most teams busy.
void TileLoop::form_crews(std::size_t teams, int team_size) {
  std::size_t largest =
      std::min(cell_.product() / (fewest_elements_a_thread * static_cast<std::size_t>(team_size)),
               INT_MAX / schedule_.cells);
  for (const LoopOperand& operand : operands_)
    largest = std::min(largest, Cache::largest_crew(operand.handle.frames()));
  std::size_t busiest = cells_at_once();
  for (std::size_t crew = 2; crew <= largest && busiest < teams; crew *= 2) {
    count_pages_of_a_cell(crew);
    if (crew * cells_at_once() <= busiest) continue;
    busiest = crew * cells_at_once();
    schedule_.crew = static_cast<Word>(crew);
  }
  count_pages_of_a_cell(schedule_.crew);
}

std::size_t TileLoop::words() const {
  return schedule_.crew > 1 ? 1 + schedule_.cells : schedule_.retires ? 1 : 0;
}

std::size_t TileLoop::scratch_bytes() const {
  std::size_t bytes = 0;
  for (const LoopOperand& operand : operands_)
    bytes += operand.buffer_bytes != 0 ? round_up(operand.buffer_bytes, 8) + buffer_alignment : 0;
  return bytes;
}

// The failure sticks to each View, and is thrown once.
void TileLoop::check() const {
  try_all(operands_.size(), [&](std::size_t i) { operands_[i].handle.check(); });
}

}  // namespace larder::detail
