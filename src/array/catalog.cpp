// How an array enters a store's catalog, reaches the home, and leaves.

#include <larder/core/error.hpp>

#include "array/array.hpp"
#include "array/chunk_backing.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/groups.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

std::shared_ptr<OpenArray> open_if_saved(const std::shared_ptr<Tiers>& tiers,
                                         const std::string& tag) {
  return Array::exists(*tiers, tag) ? Array::join_or_open(tiers, tag) : nullptr;
}

// The library is always shared, so this runs before any program's own initializers.
[[maybe_unused]] const bool opens_arrays = (set_array_opener(open_if_saved), true);

}  // namespace

void throw_name_taken(const std::string& name) {
  throw UsageError(concat(quote(name),
                          " exists in the store already; open it, choose another name, or remove "
                          "it with Store::erase"));
}

Array::Array(std::string name, ArraySpec spec, Tag* tag, std::shared_ptr<ZarrArray> home,
             std::shared_ptr<Reader> source)
    : name_(std::move(name)),
      spec_(std::move(spec)),
      tag_(tag),
      home_(std::move(home)),
      source_(std::move(source)) {
  spec_.fill = without_zeros(std::move(spec_.fill));
  if (tag_ != nullptr) tag_->set_element(grid().element());
}

std::shared_ptr<Array> Array::use(const std::shared_ptr<Tiers>& tiers, const std::string& name,
                                  const std::function<void(Tag&)>& prepare) {
  return std::static_pointer_cast<Array>(use_array(tiers, name, prepare));
}

void Array::require_vacant(Tag& tag) {
  if (tag.catalog_entry.array || !tag.list().empty()) throw_name_taken(tag.name());
  if (!tag.tiers().home()) return;
  Home& home = *tag.tiers().home();
  const std::string folder = folder_of(tag.name());
  for (std::size_t slash = folder.find('/'); slash != std::string::npos;
       slash = folder.find('/', slash + 1)) {
    const std::string next = folder.substr(slash + 1, folder.find('/', slash + 1) - slash - 1);
    if (!is_chunk_name(next) || !holds_array(home, folder.substr(0, slash))) continue;
    throw UsageError(concat(quote(tag.name()),
                            " is where the array above it keeps a page; choose another name"));
  }
  const bool has_metadata = is_zarr_node(home, folder);
  if (const auto maker =
          has_metadata ? std::nullopt : read_metadata(home, join(folder, unfinished_name))) {
    if (!has_ended(*maker)) {
      throw UsageError(concat(quote(tag.name()),
                              " exists in the store already, unfinished by the process ",
                              quote(*maker), "; if that has ended, remove it with Store::erase"));
    }
    remove_array_folder(home, folder);
  }
  if (has_metadata && !holds_array(home, folder)) {
    throw UsageError(
        concat(quote(tag.name()),
               " exists in the store already, as a group of other arrays; choose another name"));
  }
  if (is_occupied(home, folder)) throw_name_taken(tag.name());
}

void Array::add_to_catalog(Tag& tag, ArraySpec spec, std::shared_ptr<ZarrArray> home,
                           std::shared_ptr<Reader> source) {
  const std::shared_ptr<Array> array(
      new Array(tag.name(), std::move(spec), &tag, std::move(home), std::move(source)));
  if (array->home_) {
    tag.set_backing(make_chunk_backing(tag.name(), array->home_, [weak = std::weak_ptr(array)] {
      if (const auto alive = weak.lock()) alive->finish_in_home();
    }));
  }
  tag.catalog_entry.array = array;
}

void Array::close() {
  if (!home_->is_finished() && !tag_->is_parents())
    remove_array_folder(*home_->home(), home_->folder());
}

std::shared_ptr<Array> Array::create(const std::shared_ptr<Tiers>& tiers, const std::string& name,
                                     const ArraySpec& spec, std::shared_ptr<Reader> source) {
  return use(tiers, name, [&](Tag& tag) {
    require_vacant(tag);
    std::shared_ptr<ZarrArray> home;
    if (tiers->home()) {
      const int version = version_among(groups_above({tiers->home(), folder_of(name)}));
      home = std::make_shared<ZarrArray>(tiers->home(), folder_of(name),
                                         make_zarr_metadata(spec, version));
      if (source ? !claim_folder(*tiers->home(), home->folder()) : !home->finish())
        throw_name_taken(name);
    }
    add_to_catalog(tag, spec, home, std::move(source));
  });
}

std::shared_ptr<Array> Array::create_anonymous(const std::shared_ptr<Tiers>& tiers,
                                               const std::string& label, const ArraySpec& spec) {
  const auto tag = tiers->anonymous_tag(label);
  const std::shared_ptr<Array> array(new Array(label, spec, tag.get(), nullptr, nullptr));
  array->own_tiers_ = tiers;
  array->own_tag_ = tag;
  return array;
}

std::shared_ptr<Array> Array::open(const std::shared_ptr<Tiers>& tiers, const std::string& name) {
  std::shared_ptr<Array> array = join_or_open(tiers, name);
  if (array->home_ && array->home_->is_finished()) array->catch_up();
  return array;
}

std::shared_ptr<Array> Array::join_or_open(const std::shared_ptr<Tiers>& tiers,
                                           const std::string& name) {
  return use(tiers, name, [&](Tag& tag) {
    if (tag.catalog_entry.array) return;
    std::shared_ptr<ZarrArray> home;
    try {
      if (tiers->home()) home = ZarrArray::open(tiers->home(), folder_of(name));
    } catch (const FormatError& error) {
      throw FormatError(
          concat("cannot open ", quote(name), " in ", tiers->home()->name(), ": ", error.what()));
    }
    if (!home) {
      throw UsageError(
          concat("there is no array ", quote(name), " in ",
                 tiers->home() ? tiers->home()->name() : "this store, which has no durable home"));
    }
    // A prefetch may have brought up its chunks as plain blobs, which are not its pages.
    tag.sync();
    add_to_catalog(tag, spec_of(home->metadata()), home, nullptr);
    tag.clear();
  });
}

bool Array::exists(Tiers& tiers, const std::string& name) {
  const std::shared_ptr<Tag> tag = tiers.find_tag(name);
  if (!tag) return false;
  const std::scoped_lock lock(tag->catalog_entry.mutex);
  return tag->catalog_entry.array ||
         (tiers.home() && ZarrArray::open(tiers.home(), folder_of(name)));
}

std::shared_ptr<Array> Array::over(std::string name, const Grid& grid,
                                   std::shared_ptr<Reader> source) {
  ArraySpec spec{.type = source->info().type,
                 .grid = grid,
                 .fill = source->fill_value(),
                 .annotations = source->annotations()};
  return std::shared_ptr<Array>(
      new Array(std::move(name), std::move(spec), nullptr, nullptr, std::move(source)));
}

bool Array::outlives_caller() const {
  if (is_anonymous()) return false;
  return home_ || (tag_ != nullptr && tiers()->weak_from_this().use_count() > 1);
}

// Other readers take an absent chunk for the fill value, so the source's pages go in first.
void Array::finish_in_home() const {
  const std::scoped_lock lock(finishing_);
  if (home_->is_finished()) return home_->require_present();
  if (!written_ && tag_->list().empty()) return;
  home_->complete(*source_);
  if (!home_->finish()) throw_name_taken(name_);
}

}  // namespace larder::detail
