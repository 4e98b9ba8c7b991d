#pragma once

#include <vector>

#include <larder/ledger/findings.hpp>

namespace larder::detail {

/// A call stack. Its names are looked up once, when they are first wanted.
struct Site {
  std::vector<void*> addresses{};
  mutable const CallSite* names = nullptr;
};

/// This thread's stack, which is kept for ever. Null once too many differ.
const Site* take_site();

/// Empty for null. It asks the loader, so none of the ledger's locks may be held.
const CallSite& names_of(const Site* site);
/// Null unless they have been looked up.
const CallSite* names_if_known(const Site* site);

/// `function at file:line`, on one line.
std::string describe(const CallSite& site);

}  // namespace larder::detail
