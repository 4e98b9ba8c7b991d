// The profiling regions that each thread has open.

#include <algorithm>
#include <deque>
#include <map>

#include "core/immortal.hpp"
#include "core/system/fork.hpp"
#include "core/text.hpp"
#include "ledger/findings/watch.hpp"
#include "ledger/run.hpp"
#include "ledger/state.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_regions = 10'000;

struct Region {
  const Region* outer = nullptr;
  std::string name;
  std::string path;
};

struct Regions {
  Mutex mutex;
  std::deque<Region> all;
  std::map<std::pair<const Region*, std::string_view>, const Region*> known;
};

thread_local const Region* innermost = nullptr;
// Regions past the limit are counted, and their Views go to the one around them.
thread_local std::size_t unnamed_depth = 0;

const Region* find_region(std::string_view name) {
  auto& regions = immortal<Regions>();
  const std::string shortened = name.size() > longest_label ? shorten(name) : "";
  if (!shortened.empty()) name = shortened;
  const std::scoped_lock lock(regions.mutex);
  if (const auto found = regions.known.find({innermost, name}); found != regions.known.end()) {
    return found->second;
  }
  if (regions.all.size() >= most_regions) return nullptr;
  Region& region = regions.all.emplace_back(Region{innermost, std::string(name), {}});
  region.path = innermost != nullptr ? shorten(innermost->path + '/' + region.name) : region.name;
  regions.known[{innermost, region.name}] = &region;
  return &region;
}

void trace_region(TraceKind kind, std::string_view name) {
  if (is_tracing()) add_to_trace({.kind = kind, .label = shorten(name)});
}

}  // namespace

void enter_region(std::string_view name) noexcept {
  const Region* const region = unnamed_depth == 0 ? find_region(name) : nullptr;
  if (region != nullptr) {
    innermost = region;
  } else {
    ++unnamed_depth;
  }
  watch_region(name);
  trace_region(TraceKind::enter_region, name);
}

void leave_region() noexcept {
  if (unnamed_depth > 0) {
    --unnamed_depth;
  } else if (innermost != nullptr) {
    innermost = innermost->outer;
  } else {
    return;
  }
  watch_region_end();
  trace_region(TraceKind::leave_region, "");
}

const std::string* current_region() noexcept {
  return innermost != nullptr ? &innermost->path : nullptr;
}

std::vector<std::string_view> open_regions() {
  std::vector<std::string_view> names;
  for (const Region* region = innermost; region != nullptr; region = region->outer) {
    names.emplace_back(region->name);
  }
  std::ranges::reverse(names);
  return names;
}

}  // namespace larder::detail
