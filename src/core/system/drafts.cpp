#include "core/system/drafts.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <chrono>
#include <optional>
#include <random>

#include "core/bytes.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::string_view draft_prefix = ".larder-";
constexpr std::string_view draft_suffix = ".part";
constexpr std::chrono::hours longest_pause{24};
constexpr std::size_t names_read_per_call = 1000;

// Containers on one machine may share its name, and number their processes apart.
std::string own_draft_prefix() {
  struct stat numbering{};
  ::stat("/proc/self/ns/pid", &numbering);
  const std::string machine = concat(node_name(), ' ', numbering.st_ino);
  return concat(draft_prefix, std::hex, crc32c_of(bytes_of(machine)), '-');
}

bool is_draft(std::string_view name) {
  return name.starts_with(draft_prefix) && name.ends_with(draft_suffix);
}

// Empty unless it is of this machine.
std::optional<bool> has_writer_ended(std::string_view name) {
  const std::string prefix = own_draft_prefix();
  int process = 0;
  if (name.starts_with(prefix))
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), process);
  if (process == 0) return std::nullopt;
  return has_ended(concat(node_name(), ' ', process));
}

bool is_abandoned(const std::filesystem::path& draft) {
  if (const auto ended = has_writer_ended(draft.filename().native())) return *ended;
  std::error_code error;
  const auto written = std::filesystem::last_write_time(draft, error);
  return !error && std::filesystem::file_time_type::clock::now() - written > longest_pause;
}

}  // namespace

std::filesystem::path draft_beside(const std::filesystem::path& path) {
  std::random_device entropy;
  return path.parent_path() /
         concat(own_draft_prefix(), ::getpid(), '-', std::hex, entropy(), entropy(), draft_suffix);
}

bool is_dead_draft(std::string_view name) {
  return is_draft(name) && has_writer_ended(name).value_or(false);
}

void remove_dead_drafts(const std::filesystem::path& folder) {
  thread_local std::size_t last_folder = 0;
  thread_local std::size_t calls_to_skip = 0;
  const std::size_t identity = std::filesystem::hash_value(folder);
  if (identity == last_folder && calls_to_skip > 0) {
    --calls_to_skip;
    return;
  }
  std::size_t names = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error), ++names) {
    std::error_code ignored;
    if (is_draft(entry->path().filename().native()) && is_abandoned(entry->path()))
      std::filesystem::remove_all(entry->path(), ignored);
  }
  last_folder = identity;
  calls_to_skip = names / names_read_per_call;
}

}  // namespace larder::detail
