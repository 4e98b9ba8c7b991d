#include "ledger/findings/study.hpp"

#include <algorithm>

#include "ledger/findings/estimates.hpp"
#include "ledger/findings/patterns.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_series = 20'000;
constexpr std::size_t most_watched = 64;
constexpr std::size_t deepest_step = 16;
// Kokkos tells its tools of a View's header, and of a copy's first element.
constexpr std::size_t largest_header = 256;

template <class Item>
void watch(std::vector<Item>& watched, const Item& item) {
  if (watched.size() == most_watched) watched.erase(watched.begin());
  watched.push_back(item);
}

bool overlap(std::uint64_t a, std::size_t a_bytes, std::uint64_t b, std::size_t b_bytes) {
  return a < b + b_bytes && b < a + a_bytes;
}

}  // namespace

void Rise::look(std::size_t live, const Mark& allocated) {
  low = std::min(low, live);
  if (live <= high) return;
  // A set-up is not the start of what rises long after it.
  if (const std::uint64_t gap = allocated.tick - last.tick;
      count >= 2 && gap > 3 * std::max(span(), pause) + 2) {
    *this = {};
    pause = gap;
  }
  if (count == 0) start = live;
  if (count == 1) first_trough = trough;
  if (count > 0 && allocated.kernels > last.kernels) ++after_kernels;
  if (count > 0 && allocated.turns > last.turns) ++after_turns;
  add(allocated);
  earlier_trough = trough;
  high = trough = low = live;
}

Series* Study::series_of(std::string_view label, Where where) {
  write_pattern(key_, label);
  key_ += static_cast<char>(where);
  auto known = by_pattern_.find(key_);
  if (known == by_pattern_.end()) {
    if (series_.size() == most_series) return nullptr;
    known =
        by_pattern_.emplace(key_, &series_.emplace_back(Series{std::string(label), where})).first;
  }
  if (known->second->label != label) known->second->label.assign(key_, 0, key_.size() - 1);
  return known->second;
}

void Study::begin_event(Series& series, bool is_allocation) {
  if (series.last_event != now_.tick || (is_allocation && series.has_just_allocated))
    series.rise.look(series.live, series.last_allocation);
  series.last_event = ++now_.tick;
  series.has_just_allocated = is_allocation;
  if (!is_allocation && first_rest_.tick <= last_work_.tick) first_rest_ = now_;
  if (!is_allocation) return;
  series.last_allocation = last_work_ = now_;
  series.rise.trough = std::min(series.rise.trough, series.rise.low);
}

void Study::allocate(Series& series, const Allocation& made) {
  begin_event(series, true);
  series.live += made.bytes;
  ++series.live_count;
  ++series.allocations;
  if (made.site != nullptr) series.site = made.site;
  const bool is_cycle = series.frees > series.cycles.count;
  if (series.region != made.region) {
    if (is_cycle && !series.has_changed_region)
      series.has_changed_region = pattern_of(series.region) != pattern_of(made.region);
    series.region = made.region;
  }
  if (is_cycle) {
    ++now_.turns;
    series.cycles.add(now_);
    if (made.provenance == Provenance::stock) {
      series.stock_cycles.add(now_);
      series.stock_cycles.bytes += made.bytes;
      series.stock_seconds += seconds_to_allocate(series.where, made.bytes);
    }
  }
  const bool is_large = made.bytes >= large_view;
  newest_ = is_large ? std::optional(Fresh{&series, made.address, made.bytes, made.thread})
                     : std::nullopt;

  Summit& summit = summits_[series.where];
  summit.without_resizes = std::max(summit.without_resizes, summit.live);
  summit.live += made.bytes;
  summit.newest = is_large ? &series : nullptr;
  if (!is_large) return;
  summit.newest_label = made.label;
  summit.newest_bytes = made.bytes;
  summit.newest_site = made.site;
}

// A resize makes a View of the same label and another size, and then drops the old one.
void Study::note_resize(Series& series, std::string_view label, std::size_t bytes) {
  Summit& summit = summits_[series.where];
  const bool is_resize = std::exchange(summit.newest, nullptr) == &series &&
                         summit.newest_label == label && summit.newest_bytes != bytes;
  if (is_resize && summit.live > summit.resize_peak) {
    summit.resize_peak = summit.live;
    const double seconds = static_cast<double>(series.last_allocation.nanoseconds) * 1e-9;
    summit.resize = {{.kind = Finding::Kind::resize_peak,
                      .label = std::string(label),
                      .where = series.where,
                      .count = 1,
                      .first_seconds = seconds,
                      .last_seconds = seconds,
                      .region = series.region},
                     summit.newest_site};
  }
  summit.without_resizes = std::max(summit.without_resizes, summit.live - (is_resize ? bytes : 0));
  summit.live -= bytes;
}

void Study::forget(std::uint64_t address, std::size_t bytes) {
  std::erase_if(zeroed_, [&](const Fresh& view) { return view.address == address; });
  std::erase_if(transfers_, [&](const Transfer& each) {
    return overlap(each.to, each.bytes, address, bytes) ||
           overlap(each.from, each.bytes, address, bytes);
  });
}

void Study::free(Series& series, std::string_view label, std::size_t bytes, std::uint64_t address) {
  begin_event(series, false);
  series.live -= bytes;
  --series.live_count;
  ++series.frees;
  note_resize(series, label, bytes);
  newest_.reset();
  forget(address, bytes);
}

void Study::move(Series& from, Series& to, std::size_t bytes) {
  from.live -= bytes;
  --from.live_count;
  from.rise = {};
  if (from.site != nullptr) to.site = from.site;
  to.has_just_allocated = false;
  begin_event(to, true);
  to.live += bytes;
  ++to.live_count;
}

void Study::enter_region(std::string_view name, unsigned thread) {
  ++now_.tick;
  ++now_.turns;
  last_work_ = now_;
  OpenRegions& open = open_regions_[thread];
  if (open.depth++ >= deepest_step) return;
  write_pattern(key_, name);
  Beat* const region =
      regions_.size() < most_series || regions_.contains(key_) ? &regions_[key_] : nullptr;
  if (region != nullptr) region->add(now_);
  open.outermost.push_back(region);
}

void Study::leave_region(unsigned thread) {
  ++now_.tick;
  OpenRegions& open = open_regions_[thread];
  if (open.depth == 0 || --open.depth >= deepest_step) return;
  if (open.outermost.back() != nullptr) open.outermost.back()->last = now_;
  open.outermost.pop_back();
}

void Study::run_kernels(std::uint64_t count) {
  if (count == 0) return;
  now_.tick += count;
  now_.kernels += count;
  last_work_ = now_;
  zeroed_.clear();
}

void Study::zero(unsigned thread) {
  if (newest_ && newest_->thread == thread) watch(zeroed_, *newest_);
  newest_.reset();
}

// The host may write its own memory unseen, but a device's changes only in a kernel or a copy.
void Study::note_repeat(const Copy& copy, const Site* site) {
  const auto same = std::ranges::find_if(transfers_, [&](const Transfer& each) {
    return each.to == copy.to && each.from == copy.from && each.bytes == copy.bytes;
  });
  const bool is_repeat =
      same != transfers_.end() &&
      (copy.from_where == Where::device ? same->kernels == now_.kernels : copy.is_unchanged);
  std::erase_if(transfers_, [&](const Transfer& each) {
    return overlap(each.to, each.bytes, copy.to, copy.bytes) ||
           overlap(each.from, each.bytes, copy.to, copy.bytes);
  });
  if (!copy.crosses_the_bus()) return;
  watch(transfers_, {copy.to, copy.from, copy.bytes, now_.kernels});
  if (!is_repeat) return;
  const std::string_view label = copy.to_where == Where::device ? copy.to_label : copy.from_label;
  write_pattern(key_, label);
  if (repeats_.size() == most_series && !repeats_.contains(key_)) return;
  Repeat& repeat = repeats_.try_emplace(key_, Repeat{std::string(label)}).first->second;
  if (repeat.label != label) repeat.label = key_;
  if (site != nullptr) repeat.site = site;
  repeat.waste.add(now_);
  repeat.waste.bytes += copy.bytes;
}

void Study::copy(const Copy& copy, const Site* site) {
  ++now_.tick;
  last_work_ = now_;
  note_repeat(copy, site);
  std::erase_if(zeroed_, [&](const Fresh& view) {
    // Kokkos rounds a View's bytes up to a word.
    const bool is_overwritten = copy.to - view.address <= largest_header &&
                                round_up(copy.bytes, 8) == round_up(view.bytes, 8);
    const bool is_read = copy.from - view.address < view.bytes;
    if (is_overwritten && !is_read) {
      view.series->zeroing.add(now_);
      view.series->zeroing.bytes += view.bytes;
    }
    return is_read || is_overwritten || copy.to - view.address < view.bytes;
  });
}

void Study::finalize() {
  for (Series& series : series_) {
    series.leak = {{series.live_count, series.last_allocation, now_}, series.live};
  }
}

}  // namespace larder::detail
