// A Zarr array's metadata in its home: reading, finishing and revising it.

#include <larder/core/error.hpp>

#include "array/zarr/editions.hpp"
#include "array/zarr/zarr_array.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/groups.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

struct Edition {
  std::string text;
  std::optional<std::uint64_t> number;
};

// If it is replaced during every try, the number is older than the text, and reading fails.
std::optional<Edition> read_edition(Home& home, const std::string& folder, std::string_view file) {
  for (int tries_left = 8;; --tries_left) {
    const std::optional<std::uint64_t> number = edition_of(home, folder, file);
    std::optional<std::string> text = read_metadata(home, join(folder, file));
    if (!text) return std::nullopt;
    if (tries_left == 0 || number == edition_of(home, folder, file))
      return Edition{std::move(*text), number};
  }
}

// Older writers nested the keys of version 2 without saying so.
char separator_in(Home& home, const std::string& folder, std::size_t rank) {
  std::string first = "0";
  for (std::size_t axis = 1; axis < rank; ++axis) first += ".0";
  if (rank < 2 || home.has(join(folder, first))) return '.';
  std::ranges::replace(first, '.', '/');
  if (home.has(join(folder, first))) return '/';
  std::array<bool, 2> has_kind{};
  for (const auto& [name, is_folder] : home.list(folder))
    has_kind.at(is_folder ? 1 : 0) |= is_chunk_name(name);
  if (has_kind[0] && has_kind[1]) {
    throw FormatError(
        "it has both nested and flat chunk keys, and no dimension_separator; add the right one to "
        "its .zarray");
  }
  return has_kind[1] ? '/' : '.';
}

std::optional<ZarrMetadata> metadata_from(Home& home, const std::string& folder, std::string text,
                                          int version) {
  const auto attributes =
      version == 2 ? read_metadata(home, join(folder, ".zattrs")) : std::nullopt;
  return parse_zarr_metadata(std::move(text), attributes.value_or(""));
}

Lineage lineage_of(const ZarrMetadata& metadata, std::optional<std::uint64_t> edition) {
  return metadata.lineage.revision != 0 ? metadata.lineage : Lineage{edition.value_or(0), 0};
}

}  // namespace

std::shared_ptr<ZarrArray> ZarrArray::open(std::shared_ptr<Home> home, const std::string& folder) {
  std::optional<Edition> found = read_edition(*home, folder, metadata_name);
  const int version = found ? 3 : 2;
  if (!found) found = read_edition(*home, folder, ".zarray");
  std::optional<ZarrMetadata> metadata =
      found ? metadata_from(*home, folder, std::move(found->text), version) : std::nullopt;
  if (!metadata) return nullptr;
  if (!metadata->has_separator)
    metadata->separator = separator_in(*home, folder, metadata->grid.rank());
  home->forget_read_ahead(folder);
  auto array = std::make_shared<ZarrArray>(std::move(home), folder, std::move(*metadata));
  array->edition_ = found->number.value_or(0);
  array->lineage_ = lineage_of(array->metadata_, found->number);
  array->finished_ = true;
  return array;
}

void ZarrArray::require_present() const {
  if (!finished_ || home_->has(join(folder_, metadata_.file_name()))) return;
  throw StoreError(concat("the array ", quote(folder_), " has gone from ", home_->name(),
                          " since it was opened"));
}

std::optional<std::uint64_t> ZarrArray::current_edition() const {
  return edition_of(*home_, folder_, metadata_.file_name());
}

bool ZarrArray::adopt_revision() const {
  const std::scoped_lock lock(revising_);
  const std::shared_ptr<ZarrArray> now = open(home_, folder_);
  if (!now) return false;
  if (now->edition_ == edition_) return true;
  if (now->lineage_.origin != lineage_.origin || now->lineage_.revision <= lineage_.revision)
    return false;
  is_outgrown_ = now->grid().shape() != grid().shape();
  edition_ = now->edition_.load();
  lineage_ = now->lineage_;
  return true;
}

void ZarrArray::require_unreplaced() const {
  if (!finished_ || current_edition().value_or(0) == edition_ || adopt_revision()) return;
  require_present();
  throw StoreError(
      concat(folder_.empty() ? "the array" : "the array " + quote(folder_), " in ", home_->name(),
             " was replaced, or its metadata rewritten, since it was opened; release it "
             "and open it again"));
}

Annotations ZarrArray::annotations() const {
  const std::scoped_lock lock(revising_);
  if (!finished_) return (unfinished_ ? *unfinished_ : metadata_).annotations;
  const std::shared_ptr<ZarrArray> now = open(home_, folder_);
  require_unreplaced();
  if (!now) require_present();
  return (now ? now->metadata_ : metadata_).annotations;
}

void ZarrArray::annotate(const Annotator& change) const {
  const std::scoped_lock lock(revising_);
  const Annotations before = annotations();
  Annotations after = before;
  change(after);
  const ZarrMetadata trial = annotated(metadata_, after);
  if (!finished_) return static_cast<void>(unfinished_ = trial);
  if (trial.annotations == before) return;
  abandon_consolidated(groups_above({home_, folder_}));
  const bool is_apart = metadata_.version == 2;
  home_->update(join(folder_, is_apart ? ".zattrs" : metadata_name), [&](const Object* stored) {
    require_unreplaced();
    const std::string text = stored != nullptr ? std::string(text_of(stored->read_all())) : "";
    const ZarrMetadata now =
        (is_apart ? parse_zarr_metadata(metadata_.text, text) : parse_zarr_metadata(text)).value();
    after = now.annotations;
    change(after);
    if (is_apart) return copy_of(bytes_of(annotated(now, after).attributes_text));
    return copy_of(bytes_of(annotated(now, after, {lineage_.origin, lineage_.revision + 1}).text));
  });
  home_->flush();
}

void ZarrArray::reshape(const Axes& shape, bool only_grows) const {
  const std::scoped_lock lock(revising_);
  const Annotations kept = annotations();
  abandon_consolidated(groups_above({home_, folder_}));
  home_->flush();
  ZarrMetadata next;
  home_->update(join(folder_, metadata_.file_name()), [&](const Object* /*stored*/) {
    require_unreplaced();
    if (is_outgrown_) throw StoreError(concat("another process has resized ", quote(folder_)));
    next = reshaped(metadata_, shape, kept,
                    only_grows ? Lineage{lineage_.origin, lineage_.revision + 1} : Lineage());
    return copy_of(bytes_of(next.text));
  });
  if (next.version == 2) home_->put(join(folder_, ".zattrs"), {bytes_of(next.attributes_text)});
  home_->flush();
}

bool claim_folder(Home& home, const std::string& folder) {
  if (!home.put_new(join(folder, unfinished_name), {bytes_of(this_process())})) return false;
  home.flush();
  if (!is_zarr_node(home, folder)) return true;
  home.remove(join(folder, unfinished_name));
  return false;
}

bool ZarrArray::finish(Groups above) const {
  const std::scoped_lock lock(revising_);
  if (above == Groups::make) {
    abandon_consolidated(groups_above({home_, folder_}));
    make_zarr_groups(*home_, folder_, metadata_.version);
  }
  home_->flush();
  const ZarrMetadata& metadata = unfinished_ ? *unfinished_ : metadata_;
  const std::string key = join(folder_, metadata.file_name());
  if (!home_->put_new(key, {bytes_of(metadata.text)})) return false;
  try {
    if (metadata.version == 2)
      home_->put_unlocked(join(folder_, ".zattrs"), {bytes_of(metadata.attributes_text)});
    home_->flush();
  } catch (const StoreError&) {
    home_->remove(key);  // Or a second try would find the name taken.
    throw;
  }
  edition_ = current_edition().value_or(0);
  lineage_ = {edition_, 0};
  finished_ = true;
  home_->remove(join(folder_, unfinished_name));
  return true;
}

}  // namespace larder::detail
