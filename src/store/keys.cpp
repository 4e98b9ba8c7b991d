#include "store/keys.hpp"

#include <algorithm>
#include <charconv>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t longest_name = 255;

// Other writers of Zarr nest their chunks in folders such as c/0/1.
bool holds_chunks(Home& home, const std::string& folder, const std::string& name) {
  const bool numbered = name.find_first_not_of("0123456789") == std::string::npos;
  return (numbered || name == "c") && !home.open(join(join(folder, name), metadata_name));
}

void remove_contents(Home& home, const std::string& folder, bool is_array) {
  for (const auto& [name, is_folder] : home.list(folder)) {
    if (!is_folder) {
      home.remove(join(folder, name));
    } else if (name == private_name || (is_array && holds_chunks(home, folder, name))) {
      remove_contents(home, join(folder, name), is_array);
    }
  }
  home.remove_folder(folder);
}

}  // namespace

std::string escape_name(std::string_view name) {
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

void remove_tag_folder(Home& home, const std::string& folder) {
  const bool is_array =
      home.remove(join(folder, metadata_name)) || home.remove(folder + "/.zarray");
  home.flush();
  remove_contents(home, folder, is_array);
  home.flush();
}

}  // namespace larder::detail
