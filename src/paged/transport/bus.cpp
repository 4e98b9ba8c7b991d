#include "paged/transport/bus.hpp"

#include <bit>

#include <larder/core/settings.hpp>
#include <larder/paged/detail/host_copy.hpp>

#include "core/immortal.hpp"
#include "core/system/workers.hpp"
#include "paged/loops/boxes.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_staged_bytes = 4 * MiB;
// Two to keep the copy engine busy, and two that fill or empty their staging meanwhile.
constexpr std::size_t lanes_for_a_window = 4;

struct Buses {
  std::mutex mutex;
  Bus::QueueMaker simulated;
  PerPlace<std::weak_ptr<Bus>> live;
};

void add_slices(std::vector<Section>& slices, const StridedSpan& span, std::size_t most_bytes) {
  if (span.section.empty()) return;
  if (span.bytes() <= most_bytes || span.section.size() == 1) return slices.push_back(span.section);
  for (const std::size_t half : {0, 1})
    add_slices(slices, span.part(slice_of(span.section, span.strides, half, 2)), most_bytes);
}

// Staging does not give way, so all lanes together keep to an eighth of a limit.
void for_each_slice(const StridedSpan& span, const std::function<void(const Section&)>& visit) {
  std::vector<Section> slices;
  add_slices(slices, span,
             std::clamp(std::bit_floor(settings().limit_host / 8 / lanes_for_a_window), 64 * KiB,
                        most_staged_bytes));
  in_parallel(slices.size(), [&](std::size_t i) { visit(slices[i]); }, lanes_for_a_window);
}

StridedSpan bytes_at(const void* first, std::size_t bytes) {
  return {StridedBox::dense(Section::whole(Axes::all(1, bytes)), c_order(1), 1),
          static_cast<const std::byte*>(first)};
}

}  // namespace

void copy_from_device(void* host, const void* device, std::size_t bytes) {
  Bus::to(Where::device)->download(bytes_at(host, bytes), bytes_at(device, bytes));
}

void copy_to_device(void* device, const void* host, std::size_t bytes) {
  Bus::to(Where::device)->upload(bytes_at(device, bytes), bytes_at(host, bytes));
}

std::shared_ptr<Bus> Bus::to(Where where) {
  auto& buses = immortal<Buses>();
  const std::scoped_lock lock(buses.mutex);
  if (buses.simulated) return std::make_shared<Bus>(buses.simulated);
  // Some devices forbid the host to touch unified memory while any kernel runs.
  const bool is_apart = has_device && (where == Where::device || where == Where::unified);
  std::shared_ptr<Bus> bus = buses.live[where].lock();
  if (!bus)
    buses.live[where] = bus =
        std::make_shared<Bus>(is_apart ? separate_device_queue : QueueMaker());
  return bus;
}

void Bus::simulate(QueueMaker maker) {
  auto& buses = immortal<Buses>();
  const std::scoped_lock lock(buses.mutex);
  buses.simulated = std::move(maker);
}

std::shared_ptr<Bus::Lane> Bus::take_lane() {
  std::unique_lock lock(mutex_);
  std::unique_ptr<Lane> lane;
  if (!idle_.empty()) {
    lane = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  return {lane ? lane.release() : new Lane{make_queue_()}, [this](Lane* used) {
            const std::scoped_lock again(mutex_);
            idle_.emplace_back(used);
          }};
}

StridedSpan Bus::Lane::stage(const Section& section, const StridedBox& like) {
  std::vector<std::size_t> order(section.rank());
  std::ranges::copy(c_order(section.rank()), order.begin());
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t axis) { return like.strides[axis]; });
  const StridedBox box = StridedBox::dense(section, order, like.element);
  if (!staging || staging->bytes() < box.bytes()) {
    staging.reset();
    staging.emplace(
        Request{"larder/staging", std::bit_ceil(box.bytes()), Where::pinned, nullptr, false},
        Placement{});
  }
  return {box, staging->address()};
}

void Bus::Lane::copy(const StridedSpan& to, const StridedSpan& from) const {
  const BlockCopy block = BlockCopy::of(to.section, to, from);
  queue->copy({&block, 1});
  queue->fence();
}

void Bus::upload(const StridedSpan& window, const StridedSpan& host) {
  if (is_direct()) return copy(window, host);
  for_each_slice(window, [&](const Section& slice) {
    const std::shared_ptr<Lane> lane = take_lane();
    const StridedSpan staged = lane->stage(slice, window);
    copy(staged, host);
    lane->copy(window.part(slice), staged);
  });
}

void Bus::download(const StridedSpan& host, const StridedSpan& window) {
  if (is_direct()) return copy(host, window);
  for_each_slice(window.part(host.section), [&](const Section& slice) {
    const std::shared_ptr<Lane> lane = take_lane();
    const StridedSpan staged = lane->stage(slice, window);
    lane->copy(staged, window);
    copy(host.part(slice), staged);
  });
}

void Bus::zero(std::byte* first, std::size_t bytes) {
  if (is_direct()) {
    const Kokkos::DefaultHostExecutionSpace threads;
    return host_queue(&threads)->zero(first, bytes);
  }
  const std::shared_ptr<Lane> lane = take_lane();
  lane->queue->zero(first, bytes);
  lane->queue->fence();
}

void Bus::load_page(Traffic& traffic, std::size_t page, const StridedSpan& window) {
  if (is_direct()) return traffic.read(page, window);
  const std::shared_ptr<Lane> lane = take_lane();
  const StridedSpan staged = lane->stage(window.section, window);
  Array::Offer offer{staged.data};
  if (window.section == traffic.grid().section_of(page)) {
    offer = traffic.offer(page, traffic.geometry().whole(page), staged.data);
  } else {
    traffic.read(page, staged);
  }
  if (offer.address == nullptr) fill(staged, {});
  lane->copy(window, {staged, offer.address != nullptr ? offer.address : staged.data});
}

void Bus::store_page(Traffic& traffic, std::size_t page, const StridedSpan& window,
                     std::uint64_t revision) {
  if (is_direct()) return traffic.write(page, window, revision);
  const std::shared_ptr<Lane> lane = take_lane();
  const bool is_whole = window.section == traffic.grid().section_of(page);
  if (const std::shared_ptr<Version> draft = is_whole ? traffic.draft(page) : nullptr) {
    lane->copy({traffic.grid().strided_box_of(page), draft->memory()}, window);
    return traffic.commit(page, draft, revision);
  }
  const StridedSpan staged = lane->stage(window.section, window);
  lane->copy(staged, window);
  traffic.write(page, staged, revision);
}

void Bus::spread(const Traffic& traffic, const StridedSpan& window, std::size_t count,
                 const Queue* threads, const std::function<void(std::size_t)>& work) const {
  const Array& array = traffic.array();
  const bool is_large = window.bytes() >= 256 * KiB;
  const bool is_remote = array.requests_at_once() > io_threads;
  if (!is_large && !is_remote) return try_all(count, work);
  if (!array.needs_no_disk()) {
    const std::size_t requests = std::max(array.requests_at_once(), lanes_for_a_window);
    return try_all(count, work, threads_for(array.grid().page_bytes(), requests));
  }
  if (is_direct() && threads != nullptr) return threads->spread(count, work);
  try_all(count, work, lanes_for_a_window);
}

void Bus::load_by_grain(Traffic& traffic, const StridedSpan& window, const Queue* threads) {
  const Grid& grain = traffic.grain();
  spread(traffic, window, grain.count_pages_of(window.section), threads, [&](std::size_t i) {
    const StridedSpan part = grain.part_on(grain.nth_page_of(window.section, i), window);
    if (is_direct()) return traffic.read(part);
    const std::shared_ptr<Lane> lane = take_lane();
    const StridedSpan staged = lane->stage(part.section, part);
    traffic.read(staged);
    lane->copy(part, staged);
  });
}

void Bus::load(Traffic& traffic, const StridedSpan& window, const Queue* threads) {
  if (window.section.empty()) return;
  if (traffic.has_other_grain()) return load_by_grain(traffic, window, threads);
  const std::vector<std::size_t> pages = traffic.grid().pages_of(window.section);
  // Threads can share the reading of a page that is in memory.
  const bool is_shared = is_direct() && threads != nullptr && window.bytes() >= 256 * KiB &&
                         pages.size() % threads->threads() != 0 && traffic.array().needs_no_disk();
  const std::size_t slices = is_shared ? threads->threads() : 1;
  spread(traffic, window, pages.size() * slices, threads, [&](std::size_t i) {
    const std::size_t page = pages[i / slices];
    const Section part = slice_of(window.section.within(traffic.grid().section_of(page)),
                                  window.strides, i % slices, slices);
    if (!part.empty()) load_page(traffic, page, window.part(part));
  });
}

void Bus::store(Traffic& traffic, const StridedSpan& window, std::uint64_t revision,
                const Queue* threads) {
  if (window.section.empty()) return;
  const std::vector<std::size_t> pages = traffic.grid().pages_of(window.section);
  spread(traffic, window, pages.size(), threads, [&](std::size_t i) {
    store_page(traffic, pages[i],
               window.part(window.section.within(traffic.grid().section_of(pages[i]))), revision);
  });
}

}  // namespace larder::detail
