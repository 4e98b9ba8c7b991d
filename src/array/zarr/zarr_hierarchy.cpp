// Listing the Zarr arrays in a home, and their chunks.

#include <charconv>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/zarr/zarr_array.hpp"
#include "core/system/workers.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

class ZarrReader final : public Reader {
 public:
  explicit ZarrReader(std::shared_ptr<ZarrArray> array)
      : Reader(array->metadata().info()), array_(std::move(array)) {}

  void read(const StridedSpan& out) const override {
    for (const std::size_t page : array_->grid().pages_of(out.section)) {
      const StridedSpan part = array_->grid().part_on(page, out);
      if (!array_->read(page, part)) fill(part, array_->metadata().fill);
    }
  }

  void read_ahead(const Section& section) const override {
    const bool waits = array_->metadata().sharding.has_value();
    for (const std::size_t page : pages_to_read(section)) {
      waits ? readers_.hint([this, page] { array_->read_ahead(page); }) : array_->read_ahead(page);
    }
  }

  Axes unit() const override { return array_->grid().page_shape(); }
  bool has_chunks() const override { return true; }
  std::uint64_t decoded_bytes() const override { return array_->decoded_bytes(); }
  Annotations annotations() const override { return array_->metadata().annotations; }
  std::size_t requests_at_once() const override { return array_->home()->requests_at_once(); }
  std::vector<std::byte> fill_value() const override { return array_->metadata().fill; }

  std::optional<std::vector<Section>> written() const override {
    std::vector<Section> known;
    for (const std::size_t first : array_->stored()) {
      for (const std::size_t page : array_->group_of(first))
        known.push_back(array_->grid().section_of(page));
    }
    return known;
  }

 private:
  std::vector<std::size_t> pages_to_read(const Section& section) const {
    const Grid& grid = array_->grid();
    if (!grid.is_wide(section)) return grid.pages_of(section);
    std::vector<std::size_t> pages;
    for (const std::size_t first : array_->stored())
      std::ranges::copy(array_->group_of(first), std::back_inserter(pages));
    std::erase_if(pages, [&](std::size_t page) { return !grid.touches(page, section); });
    return pages;
  }

  std::shared_ptr<ZarrArray> array_;
  mutable Workers readers_{requests_at_once()};
};

// Calls `visit` with the path of each file below `folder`, at most `depth` folders down.
template <class Visit>
void walk(Home& home, const std::string& folder, const std::string& path, std::size_t depth,
          const Visit& visit) {
  for (const auto& [name, is_folder] : home.list(join(folder, path))) {
    if (name.starts_with('.')) continue;
    if (!is_folder) visit(join(path, name));
    if (is_folder && depth > 0) walk(home, folder, join(path, name), depth - 1, visit);
  }
}

// One whose metadata is damaged counts, so that opening it says what is wrong.
bool is_array(Home& home, const std::string& folder) {
  try {
    const auto text = read_metadata(home, join(folder, metadata_name));
    return text ? parse_zarr_metadata(*text).has_value() : home.has(join(folder, ".zarray"));
  } catch (const FormatError&) {
    return true;
  }
}

// Other programs escape no names.
std::string shown_name(const std::string& folder) {
  return is_escaped(folder) ? unescape_name(folder) : folder;
}

void find_arrays(Home& home, const std::string& folder, const std::string& tag, std::size_t depth,
                 std::vector<std::string>& tags) {
  const bool found = is_array(home, folder);
  if (found) tags.push_back(tag);
  for (const auto& [name, is_folder] : home.list(folder)) {
    const bool holds_chunks = found && is_chunk_name(name);
    if (!is_folder || name.starts_with('.') || holds_chunks || depth == deepest_group) continue;
    find_arrays(home, join(folder, name), (depth == 0 ? "" : tag + '/') + shown_name(name),
                depth + 1, tags);
  }
}

}  // namespace

std::optional<std::string> read_metadata(Home& home, const std::string& key) {
  const auto object = home.open(key);
  if (!object) return std::nullopt;
  if (object->size() > longest_metadata)
    throw FormatError("its metadata is over the limit of 16 MiB");
  return std::string(text_of(object->read_all()));
}

std::vector<std::size_t> ZarrArray::stored() const {
  std::vector<std::size_t> pages;
  const std::size_t rank = grid().rank();
  walk(*home_, folder_, "", metadata_.separator == '/' ? rank : 0, [&](const std::string& path) {
    const std::vector<std::string_view> numbers = split(path, "./");
    if (numbers.size() < rank || object_count() == 0) return;
    Axes object = Axes::all(rank, 0);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const std::string_view number = numbers[numbers.size() - rank + axis];
      std::from_chars(number.data(), number.data() + number.size(), object[axis]);
      if (object[axis] >= objects_.counts()[axis]) return;
    }
    const std::size_t page = first_page_of(objects_.page_at(object));
    if (key_of(page) == join(folder_, path)) pages.push_back(page);
  });
  require_unreplaced();
  std::ranges::sort(pages);
  return pages;
}

void ZarrArray::share_with(const ZarrArray& other, const Section& section) const {
  std::vector<std::size_t> pages = section == grid().whole() ? stored() : grid().pages_of(section);
  std::erase_if(pages, [&](std::size_t page) {
    return page != first_page_of(object_of(page)) ||
           grid().section_of(page).within(section).begin != grid().section_of(page).begin;
  });
  in_parallel(
      pages.size(), [&](std::size_t i) { home_->copy(key_of(pages[i]), other.key_of(pages[i])); },
      threads(0));
  require_unreplaced();
}

std::shared_ptr<Reader> make_zarr_reader(std::shared_ptr<ZarrArray> array) {
  return std::make_shared<ZarrReader>(std::move(array));
}

std::shared_ptr<ZarrArray> open_listed_array(const std::shared_ptr<Home>& home,
                                             const std::string& name) {
  std::shared_ptr<ZarrArray> array = ZarrArray::open(home, name.empty() ? "" : folder_of(name));
  return array || name.empty() || folder_of(name) == name ? array : ZarrArray::open(home, name);
}

std::vector<std::string> list_zarr_arrays(Home& home) {
  std::vector<std::string> tags;
  find_arrays(home, "", "", 0, tags);
  std::ranges::sort(tags);
  return tags;
}

}  // namespace larder::detail
