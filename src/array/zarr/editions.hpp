#pragma once

#include "store/home/home.hpp"

// Telling an array from another that has taken its place, whose metadata may be the same.
namespace larder::detail {

/// Differs for the next array in that folder. On a disk it comes from the metadata's file, and is
/// empty if that is absent. A service would cost a request for each page, so there it counts only
/// this process's calls of `note_replacement`.
std::optional<std::uint64_t> edition_of(Home& home, const std::string& folder,
                                        std::string_view metadata_file);

/// Before the array in a folder of a remote home is removed for another.
void note_replacement(const Home& home, const std::string& folder);

}  // namespace larder::detail
