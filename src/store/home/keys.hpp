#pragma once

#include <string>
#include <string_view>

#include "store/home/home.hpp"

// Where tags and blobs lie in a home. docs/format.md has the rules.
namespace larder::detail {

inline constexpr std::string_view metadata_name = "zarr.json";
/// Begins the name of everything in a home that is not data.
inline constexpr std::string_view private_name = ".larder";

/// Any text as one safe file name. Throws `UsageError` if that is too long.
std::string escape_name(std::string_view name);
std::string unescape_name(std::string_view escaped);
/// Whether `escape_name` could have made it.
bool is_escaped(std::string_view name);

/// The folder of a tag, with a level for each `/`.
std::string folder_of(std::string_view tag);

/// `name` under `folder`, which may be the root.
std::string join(std::string_view folder, std::string_view name);

/// In a folder from before an array's first chunk until it has its metadata, or a checkpoint's
/// first field until it has its own. It names the process that is making it.
inline constexpr std::string_view unfinished_name = ".larder-unfinished";

bool is_empty(Home& home, const std::string& folder);

/// Whether the folder holds blobs or metadata of its own.
bool is_occupied(Home& home, const std::string& folder);

/// Whether a Zarr array could keep a chunk, or a folder of them, under this name.
bool is_chunk_name(std::string_view name);

/// Whether a `zarr.json` is a group's.
bool is_group(const Object& metadata);

/// Whether the folder has an array's metadata, or will have.
bool holds_array(Home& home, const std::string& folder);

/// Removes what a tag keeps in its folder, and neither a tag that is nested in it nor a folder that
/// no store has written in. The metadata goes first, so a crash never leaves an array with missing
/// pages.
void remove_tag_folder(Home& home, const std::string& folder);
/// The same for a folder that is known to be an array's, with or without its metadata.
void remove_array_folder(Home& home, const std::string& folder);

}  // namespace larder::detail
