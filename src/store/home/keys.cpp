#include "store/home/keys.hpp"

#include <algorithm>
#include <charconv>

#include <larder/core/error.hpp>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t longest_name = 255;

// Other writers of Zarr nest their chunks in folders such as c/0/1.
void remove_contents(Home& home, const std::string& folder, bool chunks_only) {
  std::vector<std::string> files;
  for (const auto& [name, is_folder] : home.list(folder)) {
    const bool is_own = name.starts_with(private_name) || name == ".zattrs";
    if (!is_folder && name != unfinished_name && (!chunks_only || is_own || is_chunk_name(name))) {
      files.push_back(join(folder, name));
    } else if (is_folder && (is_own || (chunks_only && is_chunk_name(name)))) {
      remove_contents(home, join(folder, name), !is_own);
    }
  }
  home.remove_all(files);
  home.remove_folder(folder);
}

std::string escape_any(std::string_view name) {
  std::string escaped = name.empty() ? "%" : "";
  for (const char each : name) {
    const auto code = static_cast<unsigned char>(each);
    const bool reserved = escaped.empty() && (each == '.' || name == metadata_name);
    if (reserved || code < 32 || code == 127 || each == '%' || each == '/' || each == '\\') {
      constexpr std::string_view digits = "0123456789ABCDEF";
      escaped += {'%', digits[code / 16], digits[code % 16]};
    } else {
      escaped += each;
    }
  }
  return escaped;
}

}  // namespace

bool is_escaped(std::string_view name) { return escape_any(unescape_name(name)) == name; }

std::string escape_name(std::string_view name) {
  std::string escaped = escape_any(name);
  if (escaped.size() > longest_name) {
    throw UsageError(concat("the name ", quote(name), " takes ", escaped.size(),
                            " bytes in a durable store, over the limit of ", longest_name));
  }
  return escaped;
}

std::string unescape_name(std::string_view escaped) {
  std::string name;
  for (std::size_t at = 0; at < escaped.size() && escaped != "%"; ++at) {
    unsigned char code = 0;
    const char* const digits = escaped.data() + at + 1;
    const bool coded = escaped[at] == '%' && at + 2 < escaped.size() &&
                       std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    name += coded ? static_cast<char>(code) : escaped[at];
    at += coded ? 2 : 0;
  }
  return name;
}

std::string folder_of(std::string_view tag) {
  std::string folder;
  for (std::size_t begin = 0, end = 0; end != tag.size() || folder.empty(); begin = end + 1) {
    end = std::min(tag.find('/', begin), tag.size());
    folder = join(folder, escape_name(tag.substr(begin, end - begin)));
  }
  return folder;
}

std::string join(std::string_view folder, std::string_view name) {
  std::string key(folder);
  if (!key.empty() && !name.empty()) key += '/';
  return key += name;
}

bool is_occupied(Home& home, const std::string& folder) {
  return std::ranges::any_of(home.list(folder), [](const Home::Listed& listed) {
    return !listed.is_folder && !listed.name.starts_with(private_name);
  });
}

// Some S3 services go on listing a prefix after its last object has gone.
bool is_empty(Home& home, const std::string& folder) {
  return std::ranges::all_of(home.list(folder), [&](const Home::Listed& listed) {
    return home.is_remote() && listed.is_folder && is_empty(home, join(folder, listed.name));
  });
}

bool is_chunk_name(std::string_view name) {
  if (name == "c") return true;
  if (name.starts_with("c.")) name.remove_prefix(2);
  return !name.empty() && name.find_first_not_of("0123456789.") == std::string_view::npos;
}

bool is_group(const Object& metadata) {
  return string_member(text_of(metadata.read_all()), "node_type") == "group";
}

bool holds_array(Home& home, const std::string& folder) {
  if (const auto metadata = home.open(join(folder, metadata_name))) return !is_group(*metadata);
  return home.has(join(folder, ".zarray")) || home.has(join(folder, unfinished_name));
}

void remove_array_folder(Home& home, const std::string& folder) {
  home.remove(join(folder, metadata_name));
  home.remove(join(folder, ".zarray"));
  home.flush();
  remove_contents(home, folder, true);
  home.flush();
  home.remove(join(folder, unfinished_name));
  home.remove_folder(folder);
  home.flush();
}

void remove_tag_folder(Home& home, const std::string& folder) {
  if (holds_array(home, folder)) return remove_array_folder(home, folder);
  const std::vector<Home::Listed> all = home.list(folder);
  const bool has_blobs = std::ranges::count(all, private_name, &Home::Listed::name) != 0;
  const bool has_children = std::ranges::any_of(all, [&](const Home::Listed& each) {
    return each.is_folder && each.name != private_name &&
           !(home.is_remote() && is_empty(home, join(folder, each.name)));
  });
  std::vector<std::string> files;
  for (const auto& [name, is_folder] : all) {
    const bool is_groups = name == metadata_name || name == ".zgroup" || name == ".zattrs";
    if (!is_folder && (is_groups ? !has_children : has_blobs)) files.push_back(join(folder, name));
  }
  home.remove_all(files);
  remove_contents(home, join(folder, private_name), false);
  home.remove_folder(folder);
  home.flush();
}

}  // namespace larder::detail
