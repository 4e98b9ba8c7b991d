// Reads the list of tiers that names a store.

#include <cstdlib>

#include <larder/core/error.hpp>
#include <larder/core/settings.hpp>
#include <larder/store/store.hpp>

#include "core/system.hpp"
#include "core/text.hpp"
#include "store/tiers.hpp"

namespace larder {
namespace {

namespace fs = std::filesystem;
using namespace detail;

std::size_t default_ram_bytes() { return host_memory().available / 2 / ranks_on_node(); }

fs::path default_spill_folder() {
  const char* const named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

std::shared_ptr<Tier> open_spill(std::string_view text) {
  std::error_code ignored;
  std::size_t capacity = unlimited;
  // A folder's name may hold colons, so one that exists wins over a size.
  if (!text.empty() && !fs::is_directory(text, ignored)) {
    const std::size_t colon = text.rfind(':');
    if (colon != std::string_view::npos) {
      capacity = parse_size(text.substr(colon + 1));
      text = strip(text.substr(0, colon));
    } else if (text[0] >= '0' && text[0] <= '9' && text.find('/') == std::string_view::npos) {
      capacity = parse_size(text);
      text = {};
    }
  }
  const fs::path folder = text.empty() ? default_spill_folder() : fs::path(text);
  fs::create_directory(folder, ignored);
  return make_spill_tier(folder, capacity);
}

std::shared_ptr<Tier> open_tier(std::string_view part) {
  const std::size_t colon = part.find(':');
  const bool bare = colon == std::string_view::npos;
  const std::string kind = lowercase(strip(part.substr(0, colon)));
  const std::string_view rest = bare ? "" : strip(part.substr(colon + 1));
  if (kind == "ram") return make_ram_tier(bare ? default_ram_bytes() : parse_size(rest));
  if (kind == "spill" && (bare || !rest.empty())) return open_spill(rest);
  throw UsageError("write ram, ram:SIZE, spill, spill:FOLDER or spill:FOLDER:SIZE");
}

}  // namespace

Store Store::open(std::string_view tiers) {
  std::vector<std::shared_ptr<Tier>> opened;
  for (const std::string_view part : split(tiers, ",")) {
    try {
      opened.push_back(open_tier(part));
    } catch (const UsageError& error) {
      throw UsageError(concat("the store ", quote(tiers), " has a malformed tier ", quote(part),
                              ": ", error.what()));
    }
  }
  return Store(std::make_shared<Tiers>(opened));
}

Store Store::temporary() {
  if (settings().store.empty()) return open("ram, spill");
  try {
    return open(settings().store);
  } catch (const Error& error) {
    throw UsageError(concat("LARDER_STORE cannot be used: ", error.what()));
  }
}

}  // namespace larder
