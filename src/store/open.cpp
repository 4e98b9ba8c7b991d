// Reads the list of tiers that names a store.

#include <charconv>

#include <larder/core/error.hpp>
#include <larder/core/settings.hpp>
#include <larder/store/store.hpp>

#include "core/immortal.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/file_system.hpp"
#include "store/home/s3_module.hpp"
#include "store/tiers/tiers.hpp"

namespace larder {
namespace {

namespace fs = std::filesystem;
using namespace detail;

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
  const fs::path folder = text.empty() ? temporary_folder() : fs::path(text);
  fs::create_directory(folder, ignored);
  return make_spill_tier(folder, capacity);
}

std::shared_ptr<Home> open_dir(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_directory(folder, error)) {
    fs::create_directory(folder, error);
    if (error)
      throw StoreError(
          concat("cannot make the folder ", quote(folder.native()), ": ", error.message()));
    FileSystem().sync(folder / "..");
  }
  return make_dir_home(folder);
}

struct Opened {
  std::vector<std::shared_ptr<Tier>> tiers;
  std::vector<std::optional<float>> scores;
  std::shared_ptr<Home> home;
};

// Takes the score off a kind such as `ram@0.8`.
std::optional<float> take_score(std::string& kind) {
  const std::size_t at = kind.find('@');
  if (at == std::string::npos) return std::nullopt;
  const std::string text(strip(std::string_view(kind).substr(at + 1)));
  kind = std::string(strip(std::string_view(kind).substr(0, at)));
  double score = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), score);
  if (status != std::errc{} || *end != '\0') throw UsageError(quote(text) + " is not a score");
  return checked_score(score);
}

void open_part(std::string_view part, Opened& opened) {
  if (opened.home) throw UsageError("a store has one home, and it comes last");
  const std::size_t colon = part.find(':');
  const bool bare = colon == std::string_view::npos;
  std::string kind = lowercase(strip(part.substr(0, colon)));
  const std::string_view rest = bare ? "" : strip(part.substr(colon + 1));
  if (kind == "dir" && !rest.empty()) {
    opened.home = open_dir(rest);
    return;
  }
  if (kind == "s3") {
    opened.home = make_s3_home(S3Address::parse(concat("s3:", rest)), Listing::required);
    return;
  }
  opened.scores.push_back(take_score(kind));
  if (kind == "ram" || kind == "packed") {
    const std::optional<std::size_t> size = bare ? std::nullopt : std::optional(parse_size(rest));
    opened.tiers.push_back(kind == "ram" ? make_ram_tier(size) : make_packed_tier(size));
  } else if (kind == "spill" && (bare || !rest.empty())) {
    opened.tiers.push_back(open_spill(rest));
  } else {
    throw UsageError(
        "write ram, ram:SIZE, packed, packed:SIZE, spill, spill:FOLDER, spill:FOLDER:SIZE, "
        "dir:FOLDER or "
        "s3://BUCKET/PREFIX");
  }
}

Store open_temporary(const std::string& tiers) {
  if (tiers.empty()) return Store::open("ram, spill");
  try {
    Store store = Store::open(tiers);
    if (store.has_home())
      throw UsageError("a temporary store has no durable home; name ram, packed and spill tiers");
    return store;
  } catch (const Error& error) {
    throw UsageError(concat("LARDER_STORE cannot be used: ", error.what()));
  }
}

struct TemporaryTiers {
  Mutex mutex;
  std::string setting;
  std::weak_ptr<Tiers::Levels> levels;
};

}  // namespace

Store Store::open(std::string_view tiers) {
  refuse_passwords(tiers);
  Opened opened;
  for (const std::string_view part : split(tiers, ",")) {
    try {
      open_part(part, opened);
    } catch (const UsageError& error) {
      throw UsageError(concat("the store ", quote(tiers), " has a malformed tier ", quote(part),
                              ": ", error.what()));
    }
  }
  return Store(std::make_shared<Tiers>(opened.tiers, opened.home, opened.scores));
}

Store Store::temporary() {
  auto& shared = immortal<TemporaryTiers>();
  const std::string setting = settings().store;
  const std::scoped_lock lock(shared.mutex);
  if (auto levels = shared.levels.lock(); levels && shared.setting == setting)
    return Store(std::make_shared<Tiers>(std::move(levels)));
  Store first = open_temporary(setting);
  shared.setting = setting;
  shared.levels = first.tiers()->levels();
  return first;
}

}  // namespace larder
