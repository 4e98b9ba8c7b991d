#include "array/checkpoint.hpp"

#include <cstring>
#include <set>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>
#include <larder/core/size.hpp>

#include "array/dtype.hpp"
#include "core/text.hpp"
#include "store/keys.hpp"

namespace larder::detail {
namespace {

constexpr std::string_view step_prefix = "step-";

const std::shared_ptr<Home>& home_for_checkpoints(const Tiers& tiers) {
  if (tiers.home()) return tiers.home();
  throw UsageError("a checkpoint needs a store with a durable home; add one, such as dir:FOLDER");
}

void remove_checkpoint(Home& home, const std::string& folder) {
  home.put_new(join(folder, unfinished_name), {});
  home.flush();
  home.remove(join(folder, metadata_name));
  home.flush();
  for (const auto& [name, is_folder] : home.list(folder)) {
    if (is_folder) remove_array_folder(home, join(folder, name));
  }
  remove_array_folder(home, folder);
}

void remove_leftovers(Home& home, const std::string& folder) {
  for (const auto& [name, is_folder] : home.list(folder)) {
    const std::string step = join(folder, name);
    if (!is_folder || !name.starts_with(step_prefix) || !home.open(join(step, unfinished_name)))
      continue;
    if (home.open(join(step, metadata_name))) {
      home.remove(join(step, unfinished_name));
    } else {
      remove_checkpoint(home, step);
    }
  }
}

// Saves one object, as a link to the last checkpoint's if its pages are the same.
void save_object(const Array& from, const ZarrArray& to, const ZarrArray* last, std::size_t first) {
  std::vector<ZarrArray::Write> writes;
  std::deque<Bytes> pages;
  Bytes before;
  bool same = last != nullptr;
  for (const std::size_t page : to.group_of(first)) {
    const Layout layout = to.grid().layout_of(page);
    Bytes& bytes = pages.emplace_back(layout.bytes());
    from.read({layout, bytes.data()});
    writes.push_back({page, bytes});
    try {
      before.resize(same ? bytes.size() : 0);
      same = same && last->read(page, {layout, before.data()}) &&
             std::memcmp(before.data(), bytes.data(), bytes.size()) == 0;
    } catch (const Error&) {
      same = false;
    }
  }
  if (!same || !to.home()->copy(last->key_of(first), to.key_of(first))) to.write(writes);
}

// Returns the number of its objects.
std::size_t save_field(const Array& from, const std::shared_ptr<Home>& home,
                       const std::string& folder, const std::string& last_folder) {
  const ZarrArray* const own = from.home();
  if (own != nullptr && own->home() == home) from.sync();
  const bool linkable = own != nullptr && own->home() == home && own->is_published();
  const ZarrArray to(home, folder, linkable ? own->metadata() : make_zarr_metadata(from.spec()));
  if (linkable) {
    own->share_with(to);
  } else {
    std::shared_ptr<ZarrArray> last;
    try {
      if (!last_folder.empty()) last = ZarrArray::open(home, last_folder);
    } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): then nothing is shared.
    }
    if (last && last->metadata().text != to.metadata().text) last.reset();
    std::set<std::size_t> unique;
    for (const std::size_t page : from.pages_in_use()) unique.insert(to.group_of(page).front());
    const std::vector<std::size_t> firsts(unique.begin(), unique.end());
    in_parallel(
        firsts.size(), [&](std::size_t i) { save_object(from, to, last.get(), firsts[i]); },
        threads_for(2 * to.object_bytes()));
  }
  if (!to.publish(ZarrArray::Groups::leave)) throw_name_taken(folder);
  return to.stored().size();
}

}  // namespace

std::vector<Checkpoint> Checkpoint::list(Tiers& tiers, const std::string& name,
                                         std::map<std::int64_t, std::string>* unreadable) {
  const std::shared_ptr<Home>& home = home_for_checkpoints(tiers);
  std::vector<Checkpoint> all;
  for (const auto& listed : home->list(folder_of(name))) {
    if (!listed.is_folder || !listed.name.starts_with(step_prefix)) continue;
    const std::string folder = join(folder_of(name), listed.name);
    try {
      const auto text = read_metadata(*home, join(folder, metadata_name));
      if (auto manifest = text ? parse_manifest(*text) : std::nullopt)
        all.push_back({home, folder, std::move(*manifest)});
    } catch (const FormatError& error) {
      if (unreadable == nullptr) continue;
      (*unreadable)[std::strtoll(&listed.name[step_prefix.size()], nullptr, 10)] = concat(
          "cannot read the checkpoint ", quote(folder), " in ", home->name(), ": ", error.what());
    }
  }
  std::ranges::sort(all, {}, [](const Checkpoint& each) { return each.manifest_.sequence; });
  return all;
}

std::shared_ptr<ZarrArray> Checkpoint::field(const std::string& name,
                                             const ArrayInfo& wanted) const {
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
  const ArrayInfo saved = array->metadata().info();
  if (reads_as(saved.type, wanted.type) && saved.shape == wanted.shape) return array;
  throw UsageError(concat(opening, "it was saved as ", saved.type.name(), " of shape (",
                          format_extents(saved.shape), "), and is now ", wanted.type.name(),
                          " of shape (", format_extents(wanted.shape), ')'));
}

std::uint64_t Checkpoint::generation_of(const std::string& field) const {
  return manifest_.fields.at(escape_name(field)).generation;
}

std::optional<std::string> Checkpoint::lack_in(const ZarrArray& array) {
  const std::size_t slash = array.folder().rfind('/');
  const std::string above = array.folder().substr(0, slash == std::string::npos ? 0 : slash);
  const auto text = array.folder().empty()
                        ? std::nullopt
                        : read_metadata(*array.home(), join(above, metadata_name));
  const std::optional<Manifest> manifest = text ? parse_manifest(*text) : std::nullopt;
  if (!manifest) return std::nullopt;
  const auto field = manifest->fields.find(array.folder().substr(slash + 1));
  const std::size_t found = array.stored().size();
  if (field == manifest->fields.end() || field->second.objects == found) return std::nullopt;
  return concat("it was saved with ", field->second.objects, " chunk files, and has ", found);
}

void Checkpoint::verify(const std::string& name, const ZarrArray& array) const {
  std::vector<std::string> found = detail::verify(array).problems;
  if (const auto lack = lack_in(array)) found.push_back(*lack);
  if (!found.empty())
    throw FormatError(
        concat("cannot restore ", quote(name), " from ", quote(folder_), ": ", found[0]));
}

void write_checkpoint(Tiers& tiers, const std::string& name, std::int64_t step,
                      const std::vector<FieldSource>& fields, std::size_t keep) {
  const std::shared_ptr<Home>& home = home_for_checkpoints(tiers);
  if (keep == 0) throw UsageError("a checkpoint must keep at least one step");
  if (Array::exists(tiers, name))
    throw UsageError(quote(name) + " is an array; give the checkpoint another name");
  Manifest manifest{step, 1, {}};
  for (const FieldSource& field : fields) {
    if (manifest.fields.emplace(escape_name(field.name), Manifest::Field()).second) continue;
    throw UsageError(
        concat("the checkpoint ", quote(name), " has two fields named ", quote(field.name)));
  }
  manifest_text(manifest);  // It refuses a name before anything is written.

  remove_leftovers(*home, folder_of(name));
  std::vector<Checkpoint> earlier = Checkpoint::list(tiers, name);
  if (!earlier.empty()) manifest.sequence = earlier.back().manifest().sequence + 1;
  std::string folder = join(folder_of(name), concat(step_prefix, step));
  if (!home->list(folder).empty()) folder += concat('.', manifest.sequence);
  make_zarr_groups(*home, folder);
  if (!home->put_new(join(folder, unfinished_name), {})) throw_name_taken(folder);
  try {
    home->flush();
    for (const FieldSource& field : fields) {
      const std::string escaped = escape_name(field.name);
      const std::shared_ptr<Array> array = field.open();
      const std::size_t objects =
          save_field(*array, home, join(folder, escaped),
                     earlier.empty() ? "" : join(earlier.back().folder(), escaped));
      manifest.fields[escaped] = {array->generations().lowest(array->grid().whole()), objects};
    }
    if (!home->put_new(join(folder, metadata_name), {bytes_of(manifest_text(manifest))}))
      throw_name_taken(folder);
    home->flush();
  } catch (const std::exception&) {
    try {
      remove_checkpoint(*home, folder);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next checkpoint removes it.
    }
    throw;
  }
  try {
    home->remove(join(folder, unfinished_name));
    std::size_t kept = 1;
    for (auto older = earlier.rbegin(); older != earlier.rend(); ++older) {
      if (older->manifest().step == step || kept++ >= keep)
        remove_checkpoint(*home, older->folder());
    }
  } catch (const Error& error) {
    say(concat("the checkpoint ", quote(folder),
               " is saved, but an older one is left: ", error.what()));
  }
}

Verdict verify(const ZarrArray& array, const std::function<void(double)>& progress) {
  const std::vector<std::size_t> firsts = array.stored();
  std::mutex mutex;
  std::size_t done = 0;
  Verdict verdict;
  in_parallel(
      firsts.size(),
      [&](std::size_t i) {
        Bytes bytes;
        for (const std::size_t page : array.group_of(firsts[i])) {
          const Layout layout = array.grid().layout_of(page);
          bytes.resize(layout.bytes());
          std::string problem;
          try {
            if (!array.read(page, {layout, bytes.data()})) continue;
          } catch (const Error& error) {
            problem = concat("page ", page, ": ", error.what());
          }
          const std::scoped_lock lock(mutex);
          ++verdict.chunks;
          if (!problem.empty()) verdict.problems.push_back(std::move(problem));
        }
        const std::scoped_lock lock(mutex);
        if (progress) progress(static_cast<double>(++done) / static_cast<double>(firsts.size()));
      },
      threads_for(2 * array.grid().page_bytes()));
  std::ranges::sort(verdict.problems);
  return verdict;
}

}  // namespace larder::detail
