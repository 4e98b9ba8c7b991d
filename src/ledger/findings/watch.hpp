#pragma once

// Tells the process's study, and its trace, what the program does. Thread-safe. Each call does
// nothing unless findings are sought, and none may be made under one of the ledger's locks.

#include <string_view>

#include <larder/core/settings.hpp>
#include <larder/ledger/detail/entry.hpp>
#include <larder/ledger/report.hpp>

namespace larder::detail {

bool wants_findings(const Settings& settings);
/// By the settings that the ledger has applied.
bool seeks_findings() noexcept;

/// Before an entry opens: gives it its series and, if its turn has come, its call site.
void prepare_to_watch(Entry& entry);
void watch_free(Series& series, const Entry& entry) noexcept;
/// These need the entry's series.
void watch_allocation(const Entry& entry) noexcept;
/// The entry has a new label.
void watch_move(Entry& entry) noexcept;

void watch_region(std::string_view name) noexcept;
void watch_region_end() noexcept;
void watch_kernel(std::string_view name) noexcept;

/// One end of a `deep_copy`, as Kokkos tells its tools.
struct CopyEnd {
  std::string_view space;
  std::string_view label;
  const void* address = nullptr;
};
void watch_copy(const CopyEnd& to, const CopyEnd& from, std::size_t bytes) noexcept;
void watch_finalize() noexcept;

/// Those that have been launched while findings were sought.
std::uint64_t kernels_watched() noexcept;

void add_watched_findings(Report& report);

}  // namespace larder::detail
