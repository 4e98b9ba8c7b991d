#include "array/zarr/editions.hpp"

#include <map>

#include "core/immortal.hpp"
#include "core/system/fork.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

struct Replacements {
  Mutex mutex;
  std::map<std::string, std::uint64_t> by_url;
};

}  // namespace

std::optional<std::uint64_t> edition_of(Home& home, const std::string& folder,
                                        std::string_view metadata_file) {
  if (!home.is_remote()) return home.fingerprint_of(join(folder, metadata_file));
  auto& replacements = immortal<Replacements>();
  const std::scoped_lock lock(replacements.mutex);
  const auto counted = replacements.by_url.find(home.url_of(folder));
  return counted != replacements.by_url.end() ? counted->second : 0;
}

void note_replacement(const Home& home, const std::string& folder) {
  auto& replacements = immortal<Replacements>();
  const std::scoped_lock lock(replacements.mutex);
  ++replacements.by_url[home.url_of(folder)];
}

}  // namespace larder::detail
