#pragma once

#include <filesystem>
#include <string_view>

// Files and folders that are written under a hidden name, and renamed once they are whole.
namespace larder::detail {

/// An unused hidden name in the folder of `path`, which tells what process is writing it.
std::filesystem::path draft_beside(const std::filesystem::path& path);

/// Whether it is the name of a draft whose process ran on this machine, and has ended.
bool is_dead_draft(std::string_view name);

/// Removes those from a folder, and other machines' drafts that nobody has written to for a day.
/// What cannot be removed stays. In a large folder, some calls do nothing, so that their mean cost
/// does not grow with it.
void remove_dead_drafts(const std::filesystem::path& folder);

}  // namespace larder::detail
