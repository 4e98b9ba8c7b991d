#pragma once

#include "array/formats/array_file.hpp"
#include "store/home/groups.hpp"

// The metadata of whole groups, and arrays in them that hold no numbers.
namespace larder::detail {

/// Those of each group in a home, by its folder.
std::map<std::string, Attributes> read_groups(Home& home);
/// The folder must have no node yet.
void write_group(Home& home, const std::string& folder, const Attributes& attributes, int version);

/// Gives a group a copy of all the metadata below it, by which xarray opens it in one read.
void consolidate(const ZarrGroup& group);

void write_text_array(Home& home, const std::string& folder, const TextArray& array, int version);
/// Copies an array of text or times with its chunks as they are. Returns false for any other.
bool copy_foreign_array(Home& from, const std::string& source, Home& to, const std::string& target,
                        int version);

}  // namespace larder::detail
