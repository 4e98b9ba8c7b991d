// Finds the sources of a virtual dataset where the library will look for them.

#include <cstdlib>

#include <larder/core/error.hpp>

#include "array/formats/hdf5/library.hpp"
#include "core/text.hpp"

namespace larder::detail::hdf5 {
namespace {

namespace fs = std::filesystem;

constexpr int deepest_source = 16;

// Empty for a pattern such as `part-%b.h5`, whose extent follows the files that exist.
std::optional<std::string> literal(const std::string& pattern) {
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '%' && pattern[++at] != '%') return std::nullopt;
    text += pattern[at];
  }
  return text;
}

std::optional<fs::path> locate(const fs::path& name, const fs::path& own) {
  if (name == ".") return own;
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  std::vector<fs::path> candidates;
  if (name.is_absolute()) candidates.push_back(name);
  const char* const prefixes = std::getenv("HDF5_VDS_PREFIX");  // NOLINT(concurrency-mt-unsafe)
  for (std::string_view prefix : split(prefixes != nullptr ? prefixes : "", ":")) {
    constexpr std::string_view origin = "${ORIGIN}";
    if (prefix.empty()) continue;
    const std::string folder = prefix.starts_with(origin) ? concat(own.parent_path().native(),
                                                                   prefix.substr(origin.size()))
                                                          : std::string(prefix);
    candidates.push_back(folder / relative);
  }
  std::error_code ignored;
  candidates.push_back(own.parent_path() / relative);
  candidates.push_back(relative);
  candidates.push_back(fs::canonical(own, ignored).parent_path() / relative);
  for (const fs::path& candidate : candidates) {
    if (fs::exists(candidate, ignored)) return fs::absolute(candidate);
  }
  return std::nullopt;
}

// Empty for a selection that has no end.
std::optional<Section> bounds_of(hid_t selection) {
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> last{};
  const int rank = H5Sget_simple_extent_ndims(selection);
  if (std::cmp_greater(rank, most_axes) ||
      H5Sget_select_bounds(selection, first.data(), last.data()) < 0)
    return std::nullopt;
  Section bounds;
  for (std::size_t axis = 0; std::cmp_less(axis, rank); ++axis) {
    if (last[axis] >= H5S_UNLIMITED - 1) return std::nullopt;
    bounds.begin.push_back(first[axis]);
    bounds.end.push_back(last[axis] + 1);
  }
  return bounds;
}

[[noreturn]] void throw_missing(const std::string& name) {
  throw FormatError(
      concat("it is a virtual dataset whose source ", quote(name),
             " is missing; put that beside it, or name its folder in HDF5_VDS_PREFIX"));
}

}  // namespace

Sources::Sources(hid_t dataset, int depth) {
  const Id creation(H5Dget_create_plist(dataset));
  provide_filters(creation);
  if (H5Pget_layout(creation) != H5D_VIRTUAL) return;
  if (depth == deepest_source) throw FormatError("its virtual datasets are each other's sources");
  const fs::path own = fs::absolute(
      text_from([&](char* into, std::size_t size) { return H5Fget_name(dataset, into, size); }));
  std::size_t count = 0;
  checked(H5Pget_virtual_count(creation, &count));
  std::map<std::pair<fs::path, std::string>, std::vector<Source>> seen;
  for (std::size_t index = 0; index < count; ++index) {
    const auto named_by = [&](auto call) {
      return literal(text_from(
          [&](char* into, std::size_t size) { return call(creation, index, into, size); }));
    };
    const std::optional<std::string> file_name = named_by(H5Pget_virtual_filename);
    const std::optional<std::string> name = named_by(H5Pget_virtual_dsetname);
    if (!file_name || !name) continue;
    const std::optional<fs::path> path = locate(*file_name, own);
    if (!path) throw_missing(*file_name);
    const auto [known, is_new] = seen.try_emplace({*path, *name});
    try {
      if (is_new) {
        const Id file(H5Fopen(path->c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
        const std::optional<Id> source = open_as(H5I_DATASET, file, *name);
        if (!source) throw FormatError("it has no dataset " + quote(*name));
        known->second = Sources(*source, depth + 1).all_;
        known->second.push_back({*path, {}});
      }
    } catch (const FormatError& error) {
      if (depth != 0) throw;
      throw FormatError(concat("it is a virtual dataset, and in its source ", quote(*file_name),
                               ": ", error.what()));
    }
    const std::optional<Section> bounds = bounds_of(Id(H5Pget_virtual_vspace(creation, index)));
    for (const Source& source : known->second) all_.push_back({source.path, bounds});
  }
}

void Sources::require_present(const Section& section) const {
  std::error_code ignored;
  for (const Source& source : all_) {
    const bool is_apart = source.bounds && section.within(*source.bounds).empty();
    if (!is_apart && !fs::exists(source.path, ignored)) throw_missing(source.path);
  }
}

}  // namespace larder::detail::hdf5
