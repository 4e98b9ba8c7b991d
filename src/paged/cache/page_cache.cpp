// Which cache a View gets: a shared one, its own, or the default.

#include <bit>
#include <map>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"
#include "paged/cache/cache.hpp"
#include "spaces/pools.hpp"

namespace larder {
namespace {

using namespace detail;

constexpr std::size_t default_cache_bytes = 256 * MiB;

struct DefaultCaches {
  std::mutex mutex;
  std::map<std::tuple<Where, std::size_t, Transport>, std::weak_ptr<Cache>> all;
  std::map<std::tuple<Where, const ShelfNode*, std::size_t, std::size_t>, std::weak_ptr<Cache>>
      elastic;
};

std::size_t frames_in(std::size_t cache_bytes, std::size_t page_bytes, const std::string& owner) {
  if (page_bytes == 0 || page_bytes > largest_page) {
    throw UsageError(concat(owner, " needs pages of 1 byte to 1 GiB, not ", page_bytes, " bytes"));
  }
  if (cache_bytes < page_bytes) {
    throw UsageError(concat(owner, " has ", cache_bytes, " bytes, less than one page of ",
                            page_bytes, "; raise cache_bytes or lower page_bytes"));
  }
  if (cache_bytes / page_bytes > Cache::most_frames) {
    throw UsageError(concat(owner, " has ", cache_bytes, " bytes, which overflows the ",
                            Cache::most_frames, " frames that a cache can have"));
  }
  return cache_bytes / page_bytes;
}

const Cache::Plan& plan_of(const PageCache& cache) {
  if (!cache) throw UsageError("this PageCache is empty: it was made without a size");
  return cache.shared()->plan;
}

std::shared_ptr<Cache> shared_cache(const std::string& name, SharedCache& shared,
                                    Cache::Plan plan) {
  const std::scoped_lock lock(shared.mutex);
  if (!shared.cache) {
    plan.label = shared.plan.label;
    plan.frames = shared.plan.frames;
    plan.frame_bytes = shared.plan.frame_bytes;
    shared.cache = std::make_shared<Cache>(plan);
  }
  if (shared.cache->plan().where != plan.where) {
    throw UsageError(concat(quote(name), " is in ", name_of(plan.where), " memory, but the cache ",
                            quote(shared.plan.label), " is in ",
                            name_of(shared.cache->plan().where), " memory; give it another"));
  }
  return shared.cache;
}

std::shared_ptr<Cache> make_elastic(Cache::Plan plan, std::size_t memory) {
  plan.label = "larder/page cache";
  plan.in_scope = false;
  plan.is_elastic = true;
  plan.frames = std::clamp<std::size_t>(
      std::min(memory / 4, default_cache_bytes) / plan.frame_bytes, 4, 65536);
  const auto cache = std::make_shared<Cache>(plan);
  add_yielder(Yielder::Kind::frames, cache);
  return cache;
}

// A device's Pager may hold its View in a way that no launch copies, so there it has frames at
// once.
std::shared_ptr<Cache> default_cache(Cache::Plan plan) {
  plan.frame_bytes = std::bit_ceil(plan.frame_bytes);
  plan.starts_with_frames = pools().reaches_device(plan.where);
  const std::size_t budget =
      headroom_for({.label = "larder/page cache", .where = plan.where, .in_scope = false}).budget;
  auto& defaults = immortal<DefaultCaches>();
  const std::scoped_lock lock(defaults.mutex);
  std::weak_ptr<Cache>& known = defaults.all[{plan.where, plan.frame_bytes, plan.transport}];
  std::shared_ptr<Cache> cache = known.lock();
  if (!cache) known = cache = make_elastic(plan, std::min(budget, Room::most_in(plan.where)));
  return cache;
}

}  // namespace

PageCache::PageCache(std::size_t cache_bytes, std::size_t page_bytes, std::string label) {
  const std::size_t frames = frames_in(cache_bytes, page_bytes, "the cache " + quote(label));
  shared_ = std::make_shared<SharedCache>();
  shared_->plan = {.label = std::move(label), .frames = frames, .frame_bytes = page_bytes};
}

std::size_t PageCache::page_bytes() const { return plan_of(*this).frame_bytes; }
std::size_t PageCache::capacity_pages() const { return plan_of(*this).frames; }
std::size_t PageCache::sets() const { return Cache::sets_for(capacity_pages()); }
std::size_t PageCache::set_size() const { return divide_up(capacity_pages(), sets()); }

std::shared_ptr<Cache> detail::cache_for(const std::string& name, const std::string& label,
                                         Where where, std::size_t page_bytes,
                                         const Paging& paging) {
  Cache::Plan plan{.label = label + " page cache",
                   .where = where,
                   .frame_bytes = page_bytes,
                   .transport = paging.transport,
                   .staging_slots = paging.staging_slots};
  if (paging.cache && paging.cache_bytes != 0) {
    throw UsageError(
        concat("the Paging of ", quote(name), " has both cache and cache_bytes; choose one"));
  }
  if (paging.cache) return shared_cache(name, *paging.cache.shared(), plan);
  if (paging.cache_bytes == 0) return default_cache(plan);
  plan.frames = frames_in(paging.cache_bytes, page_bytes, "the cache of " + quote(name));
  return std::make_shared<Cache>(plan);
}

// Small pages let a small budget hold a stencil's windows.
std::shared_ptr<Cache> detail::elastic_cache_for(std::string_view label, Where where,
                                                 std::size_t element) {
  const Headroom headroom = headroom_for({label, 0, where});
  const std::size_t least_page = std::max(std::bit_ceil(element), 4 * KiB);
  auto& defaults = immortal<DefaultCaches>();
  const std::scoped_lock lock(defaults.mutex);
  std::erase_if(defaults.elastic, [](const auto& each) { return each.second.expired(); });
  std::weak_ptr<Cache>& known =
      defaults.elastic[{where, headroom.shelf, headroom.budget, least_page}];
  std::shared_ptr<Cache> cache = known.lock();
  if (cache) return cache;
  const std::size_t memory = std::min(headroom.budget, Room::most_in(where));
  const std::size_t page = std::max(std::min(std::bit_floor(memory / 256), MiB), least_page);
  known = cache = make_elastic({.label = {},
                                .where = where,
                                .frame_bytes = page,
                                .staging_slots = 4,
                                .starts_with_frames = false,
                                .scope = const_cast<ShelfNode*>(headroom.shelf)},
                               memory);
  return cache;
}

}  // namespace larder
