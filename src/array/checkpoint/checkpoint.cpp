// Finding and checking checkpoints.

#include "array/checkpoint/checkpoint.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {

const std::shared_ptr<Home>& home_for_checkpoints(const Tiers& tiers) {
  if (tiers.home()) return tiers.home();
  throw UsageError("a checkpoint needs a store with a durable home; add one, such as dir:FOLDER");
}

std::optional<Checkpoint> Checkpoint::at(const std::shared_ptr<Home>& home,
                                         const std::string& folder) {
  auto text = read_metadata(*home, join(folder, metadata_name));
  if (!text && home->has(join(folder, ".zgroup")))
    text = read_metadata(*home, join(folder, ".zattrs"));
  std::optional<Manifest> manifest = text ? parse_manifest(*text) : std::nullopt;
  return manifest ? std::optional(Checkpoint(home, folder, std::move(*manifest))) : std::nullopt;
}

std::vector<Checkpoint> Checkpoint::list(Tiers& tiers, const std::string& name,
                                         std::map<std::int64_t, std::string>* unreadable) {
  const std::shared_ptr<Home>& home = home_for_checkpoints(tiers);
  std::vector<Checkpoint> all;
  for (const auto& listed : home->list(folder_of(name))) {
    if (!listed.is_folder || !listed.name.starts_with(step_prefix)) continue;
    const std::string folder = join(folder_of(name), listed.name);
    try {
      if (auto found = at(home, folder)) all.push_back(std::move(*found));
    } catch (const FormatError& error) {
      if (unreadable == nullptr) continue;
      (*unreadable)[std::strtoll(&listed.name[step_prefix.size()], nullptr, 10)] = concat(
          "cannot read the checkpoint ", quote(folder), " in ", home->name(), ": ", error.what());
    }
  }
  std::ranges::sort(all, {}, [](const Checkpoint& each) { return each.manifest_.sequence; });
  return all;
}

std::optional<Checkpoint> Checkpoint::choose(Tiers& tiers, const std::string& name,
                                             std::optional<std::int64_t> step) {
  std::map<std::int64_t, std::string> unreadable;
  std::vector<Checkpoint> all = list(tiers, name, &unreadable);
  std::erase_if(all, [&](const Checkpoint& each) { return step && each.manifest().step != *step; });
  for (const auto& [its_step, problem] : unreadable) {
    const bool may_be_meant = step ? all.empty() && its_step == *step
                                   : all.empty() || its_step > all.back().manifest().step;
    if (may_be_meant) throw FormatError(problem);
  }
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::shared_ptr<ZarrArray> Checkpoint::field(const std::string& name, const ArrayInfo& wanted,
                                             std::string_view element) const {
  const std::string opening =
      concat("cannot restore ", quote(name), " from ", quote(folder_), ": ");
  if (!manifest_.fields.contains(escape_name(name))) {
    std::string names;
    for (const auto& each : manifest_.fields)
      names += concat(names.empty() ? "" : ", ", quote(unescape_name(each.first)));
    throw UsageError(
        concat(opening, "it has no such field, only ", names.empty() ? "none" : names));
  }
  std::shared_ptr<ZarrArray> array = ZarrArray::open(home_, join(folder_, escape_name(name)));
  if (!array) throw FormatError(opening + "its array is missing");
  if (const auto mismatch = element_mismatch(array->metadata().annotations, element))
    throw UsageError(opening + *mismatch);
  const ArrayInfo saved = array->metadata().info();
  if (reads_as(saved.type, wanted.type) && saved.shape == wanted.shape) return array;
  throw UsageError(concat(opening, "it was saved as ", saved.type.name(), " of shape (",
                          format_extents(saved.shape), "), and is now ", wanted.type.name(),
                          " of shape (", format_extents(wanted.shape), ')'));
}

std::uint64_t Checkpoint::generation_of(const std::string& field) const {
  return manifest_.fields.at(escape_name(field)).generation;
}

std::optional<std::string> Checkpoint::lack_of(const std::string& escaped,
                                               const ZarrArray& array) const {
  const auto field = manifest_.fields.find(escaped);
  const std::size_t found = array.stored().size();
  if (field == manifest_.fields.end() || field->second.objects == found) return std::nullopt;
  return concat("it was saved with ", field->second.objects, " chunk files, and has ", found);
}

std::optional<std::string> Checkpoint::lack_in(const ZarrArray& array) {
  if (array.folder().empty()) return std::nullopt;
  const std::size_t slash = array.folder().rfind('/');
  const auto above =
      at(array.home(), array.folder().substr(0, slash == std::string::npos ? 0 : slash));
  return above ? above->lack_of(array.folder().substr(slash + 1), array) : std::nullopt;
}

void Checkpoint::require_whole(const std::string& name, const ZarrArray& array) const {
  if (const auto lack = lack_of(escape_name(name), array))
    throw FormatError(
        concat("cannot restore ", quote(name), " from ", quote(folder_), ": ", *lack));
}

void Checkpoint::verify(const std::string& name, const ZarrArray& array,
                        const Section& section) const {
  const std::vector<std::string> found = detail::verify(array, section).problems;
  if (!found.empty())
    throw FormatError(
        concat("cannot restore ", quote(name), " from ", quote(folder_), ": ", found[0]));
}

Verdict verify(const ZarrArray& array, const Section& section,
               const std::function<void(double)>& progress) {
  const bool is_whole = section == array.grid().whole();
  const std::vector<std::size_t> pages = is_whole ? array.stored() : array.grid().pages_of(section);
  std::mutex mutex;
  Verdict verdict;
  const auto read = [&](std::size_t i) {
    Bytes bytes;
    for (const std::size_t page : is_whole ? array.group_of(pages[i]) : std::vector{pages[i]}) {
      const StridedBox layout = array.grid().strided_box_of(page);
      bytes.resize(layout.bytes());
      std::string problem;
      try {
        if (!array.read(page, {layout, bytes.data()})) continue;
      } catch (const Error& error) {
        // A service that fails says nothing of the page, and would fail as slowly on every other.
        if (array.home()->is_remote() && dynamic_cast<const StoreError*>(&error) != nullptr) throw;
        problem = concat("page ", page, ": ", error.what());
      }
      const std::scoped_lock lock(mutex);
      ++verdict.chunks;
      if (!problem.empty()) verdict.problems.push_back(std::move(problem));
    }
  };
  with_progress(pages.size(), read, array.threads(2 * array.grid().page_bytes()), progress);
  std::ranges::sort(verdict.problems);
  return verdict;
}

}  // namespace larder::detail
