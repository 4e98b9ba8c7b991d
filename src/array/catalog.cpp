// How an array comes to live in a tag, reaches the home, and leaves.

#include <charconv>

#include <larder/core/error.hpp>

#include "array/array.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {

/// Saves an array's blobs as chunks. It may outlive the array, in a save that is under way.
class Array::Saver final : public Backing {
 public:
  explicit Saver(const std::shared_ptr<Array>& array)
      : name_(array->name_), home_(array->home_), array_(array) {}

  void check(const std::string& name, std::size_t size) const override {
    const std::optional<std::size_t> page = page_of(name);
    if (page && size == home_->grid().bytes_of(*page)) return;
    throw UsageError(concat(quote(name_), " is an array, so its blobs are its ",
                            home_->grid().page_count(), " pages; ", quote(name), " of ", size,
                            " bytes is not one"));
  }

  std::vector<std::string> group_of(const std::string& name) const override {
    const std::optional<std::size_t> page = page_of(name);
    std::vector<std::string> names;
    if (!page) return {name};
    for (const std::size_t member : home_->group_of(*page)) names.push_back(std::to_string(member));
    return names;
  }

  std::size_t group_bytes() const override { return 2 * home_->object_bytes(); }

  std::optional<std::size_t> size_of(const std::string& name) override {
    const std::optional<std::size_t> page = page_of(name);
    if (!page || !home_->home()->has(home_->key_of(*page))) return std::nullopt;
    return home_->grid().bytes_of(*page);
  }

  std::optional<Bytes> load(const std::string& name) override {
    const std::optional<std::size_t> page = page_of(name);
    if (!page) return std::nullopt;
    Bytes bytes(home_->grid().bytes_of(*page));
    const bool stored = as_store(
        [&] { return home_->read(*page, {home_->grid().strided_box_of(*page), bytes.data()}); });
    return stored ? std::optional(std::move(bytes)) : std::nullopt;
  }

  std::vector<std::string> list() override {
    std::vector<std::string> names;
    for (const std::size_t first : home_->stored()) {
      std::ranges::move(group_of(std::to_string(first)), std::back_inserter(names));
    }
    return names;
  }

  void save(std::span<const Change> changes) override {
    std::vector<ZarrArray::Write> writes;
    for (const Change& change : changes) {
      writes.push_back({page_of(change.name).value(), change.bytes,
                        change.is_whole() ? std::vector<Run>() : change.runs});
    }
    try {
      home_->write(writes);
    } catch (const Error& error) {
      throw StoreError(concat("cannot save page ", changes[0].name, " of ", quote(name_), " in ",
                              home_->home()->name(), ": ", error.what()));
    }
  }

  bool remove(const std::string& name) override {
    if (!size_of(name)) return false;
    const ZarrArray::Write removal{*page_of(name)};
    as_store([&] { home_->write({&removal, 1}); });
    return true;
  }

  void finish() override {
    if (const auto array = array_.lock()) array->finish_in_home();
  }

 private:
  template <class Action>
  static std::invoke_result_t<Action> as_store(const Action& action) {
    try {
      return action();
    } catch (const FormatError& error) {
      throw StoreError(error.what());
    }
  }

  std::optional<std::size_t> page_of(const std::string& name) const {
    std::size_t page = 0;
    std::from_chars(name.data(), name.data() + name.size(), page);
    return page < home_->grid().page_count() && std::to_string(page) == name ? std::optional(page)
                                                                             : std::nullopt;
  }

  std::string name_;
  std::shared_ptr<ZarrArray> home_;
  std::weak_ptr<Array> array_;
};

/// One use of an array, which keeps its store alive.
class Array::Tenant {
 public:
  Tenant(std::shared_ptr<Tiers> tiers, std::shared_ptr<Tag> tag)
      : tiers_(std::move(tiers)), tag_(std::move(tag)) {
    ++tag_->tenancy.users;
  }
  Tenant(const Tenant&) = delete;
  Tenant& operator=(const Tenant&) = delete;

  // Once the home has it all, the next to open it reads the home, which others may have changed.
  ~Tenant() {
    const std::scoped_lock lock(tag_->tenancy.mutex);
    if (--tag_->tenancy.users != 0 || !tiers_->home()) return;
    try {
      tag_->sync();
      const ZarrArray& home = *std::static_pointer_cast<Array>(tag_->tenancy.array)->home_;
      if (!home.is_finished()) remove_array_folder(*home.home(), home.folder());
      tiers_->forget(*tag_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the store tries again.
    }
  }

 private:
  std::shared_ptr<Tiers> tiers_;
  std::shared_ptr<Tag> tag_;
};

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
  if (std::ranges::count(spec_.fill, std::byte{0}) == std::ssize(spec_.fill)) spec_.fill.clear();
}

std::shared_ptr<Array> Array::enter(const std::shared_ptr<Tiers>& tiers, const std::string& name,
                                    const Maker& make) {
  for (;;) {
    const std::shared_ptr<Tag> tag = tiers->tag(name);
    const std::scoped_lock lock(tag->tenancy.mutex);
    if (tag->tenancy.erased) continue;
    Array* const array = make(*tag).get();
    return {std::make_shared<Tenant>(tiers, tag), array};
  }
}

void Array::require_vacant(Tag& tag) {
  if (tag.tenancy.array || !tag.list().empty()) throw_name_taken(tag.name());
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
  const bool has_metadata = home.has(join(folder, metadata_name));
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

std::shared_ptr<Array> Array::move_in(Tag& tag, ArraySpec spec, std::shared_ptr<ZarrArray> home,
                                      std::shared_ptr<Reader> source) {
  const std::shared_ptr<Array> array(
      new Array(tag.name(), std::move(spec), &tag, std::move(home), std::move(source)));
  if (array->home_) tag.set_backing(std::make_shared<Saver>(array));
  tag.tenancy.array = array;
  return array;
}

std::shared_ptr<Array> Array::create(const std::shared_ptr<Tiers>& tiers, const std::string& name,
                                     const ArraySpec& spec, std::shared_ptr<Reader> source) {
  return enter(tiers, name, [&](Tag& tag) {
    require_vacant(tag);
    std::shared_ptr<ZarrArray> home;
    if (tiers->home()) {
      home = std::make_shared<ZarrArray>(tiers->home(), folder_of(name), make_zarr_metadata(spec));
      if (source ? !home->claim() : !home->finish()) throw_name_taken(name);
    }
    return move_in(tag, spec, home, std::move(source));
  });
}

std::shared_ptr<Array> Array::create_anonymous(const std::shared_ptr<Tiers>& tiers,
                                               const std::string& label, const ArraySpec& spec) {
  const auto tag = std::make_shared<Tag>(*tiers, label);
  const std::shared_ptr<Array> array(new Array(label, spec, tag.get(), nullptr, nullptr));
  array->own_tiers_ = tiers;
  array->own_tag_ = tag;
  return array;
}

std::shared_ptr<Array> Array::open(const std::shared_ptr<Tiers>& tiers, const std::string& name) {
  return enter(tiers, name, [&](Tag& tag) {
    if (tag.tenancy.array) return std::static_pointer_cast<Array>(tag.tenancy.array);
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
    std::shared_ptr<Array> array = move_in(tag, spec_of(home->metadata()), home, nullptr);
    tag.clear();
    return array;
  });
}

bool Array::exists(Tiers& tiers, const std::string& name) {
  const std::shared_ptr<Tag> tag = tiers.find_tag(name);
  if (!tag) return false;
  const std::scoped_lock lock(tag->tenancy.mutex);
  return tag->tenancy.array || (tiers.home() && ZarrArray::open(tiers.home(), folder_of(name)));
}

std::shared_ptr<void> visit_tenant(const std::shared_ptr<Tiers>& tiers, const std::string& tag) {
  return tiers->home() && Array::exists(*tiers, tag) ? Array::open(tiers, tag) : nullptr;
}

std::shared_ptr<Array> Array::over(std::string name, const Grid& grid,
                                   std::shared_ptr<Reader> source) {
  ArraySpec spec{source->info().type, grid};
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
