#pragma once

// The usual way in which an entry opens and closes, for a caller that holds one of the `slot_locks`
// and takes or gives a block under it too. Where these decline, `open_entry` and `close_entry`
// serve.

#include <larder/core/settings.hpp>
#include <larder/ledger/detail/entry.hpp>

#include "core/system/threads.hpp"

namespace larder::detail {

/// Writes the request into the entry, and finds an account of this thread's with enough credit for
/// it. Null if there is none. Needs this thread's lock, and changes no count.
Account* find_credit(Entry& entry, const Request& request, const Settings& in_force);
/// Under the same hold of that lock.
void open_on_credit(Entry& entry, Account& account, const void* address) noexcept;

/// Returns whether the entry is closed now.
bool close_under(const SpinLock& held, Entry& entry) noexcept;

}  // namespace larder::detail
