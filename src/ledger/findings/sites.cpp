#include "ledger/findings/sites.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_map>

#include "core/immortal.hpp"
#include "core/system/call_stack.hpp"
#include "core/system/fork.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_sites = 20'000;
// Without optimisation, some twenty calls lie between a View and the ledger.
constexpr std::size_t deepest_site = 32;

struct Sites {
  Mutex mutex;
  std::deque<Site> all;
  std::unordered_map<std::string_view, const Site*> by_addresses;
  std::unordered_map<const void*, std::optional<CallSite>> callers;
};

std::string_view key_of(std::span<void* const> addresses) {
  return {reinterpret_cast<const char*>(addresses.data()), addresses.size_bytes()};
}

}  // namespace

const Site* take_site() {
  std::array<void*, deepest_site> room{};
  const std::span<void*> addresses = return_addresses(room);
  auto& sites = immortal<Sites>();
  const std::scoped_lock lock(sites.mutex);
  if (const auto known = sites.by_addresses.find(key_of(addresses));
      known != sites.by_addresses.end())
    return known->second;
  if (sites.all.size() == most_sites) return nullptr;
  const Site& site = sites.all.emplace_back(Site{{addresses.begin(), addresses.end()}});
  return sites.by_addresses[key_of(site.addresses)] = &site;
}

const CallSite& names_of(const Site* site) {
  if (site == nullptr) return immortal<CallSite>();
  auto& sites = immortal<Sites>();
  std::unique_lock lock(sites.mutex);
  for (const void* const address : site->addresses) {
    if (site->names != nullptr) break;
    if (!sites.callers.contains(address)) {
      lock.unlock();
      const std::optional<Caller> caller = outside_caller_at(address);
      lock.lock();
      sites.callers.emplace(
          address, caller ? std::optional(CallSite{caller->file, caller->line, caller->function})
                          : std::nullopt);
    }
    if (const std::optional<CallSite>& names = sites.callers.at(address)) site->names = &*names;
  }
  return site->names != nullptr ? *site->names : immortal<CallSite>();
}

const CallSite* names_if_known(const Site* site) {
  const std::scoped_lock lock(immortal<Sites>().mutex);
  return site->names;
}

std::string describe(const CallSite& site) {
  const std::string_view name = site.function;
  // The line tells overloads apart, and a list of Views can be very long.
  const std::size_t parameters = site.line != 0 && name.ends_with(')')
                                     ? name.find('(', name.rfind("namespace)") + 1)
                                     : name.npos;
  return concat(printable(name.empty() ? "?" : name.substr(0, parameters)), " at ",
                printable(site.file), site.line != 0 ? concat(':', site.line) : "");
}

}  // namespace larder::detail
