// Reads `Settings` from the `LARDER_*` variables.

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>
#include <larder/core/settings.hpp>

#include "core/system/system.hpp"
#include "core/text.hpp"

namespace larder {
namespace {

using detail::concat;
using detail::lowercase;
using detail::quote;
using detail::strip;
using Text = std::string_view;

template <class Number>
std::optional<Number> read_number(Text text) {
  Number number{};
  const char* const last = text.data() + text.size();
  const auto [end, status] = std::from_chars(std::to_address(text.begin()), last, number);
  return status == std::errc{} && end == last ? std::optional(number) : std::nullopt;
}

std::optional<Where> read_place(Text text) {
  for (const Where where : all_places) {
    if (lowercase(text) == name_of(where)) return where;
  }
  return std::nullopt;
}

std::optional<bool> switch_in(Text text) {
  const std::string word = lowercase(text);
  if (word == "1" || word == "on" || word == "true" || word == "yes") return true;
  if (word == "0" || word == "off" || word == "false" || word == "no") return false;
  return std::nullopt;
}

bool read_switch(Text text) {
  if (const std::optional<bool> is_on = switch_in(text)) return *is_on;
  throw UsageError("it accepts on, off, 1, 0, true, false, yes or no");
}

std::size_t read_limit(Text text) {
  const std::string word = lowercase(text);
  return word == "none" || word == "unlimited" ? unlimited : parse_size(text);
}

std::optional<bool> read_switch_or_auto(Text text) {
  if (lowercase(text) != "auto" && !switch_in(text)) throw UsageError("it accepts auto, on or off");
  return switch_in(text);
}

std::size_t read_call_sites(Text text) {
  const std::string word = lowercase(text);
  if (word == "all" || word == "none") return word == "all" ? 0 : unlimited;
  if (const std::optional<bool> is_on = switch_in(text)) return *is_on ? 0 : unlimited;
  try {
    return parse_size(text);
  } catch (const UsageError&) {
    throw UsageError("it accepts all, off, or the size to allocate between two stacks");
  }
}

Amount read_amount(Text text) {
  if (const auto share = read_number<double>(text);
      share && *share > 0 && *share <= 1 && !read_number<std::size_t>(text)) {
    throw UsageError(
        concat("a number alone counts bytes; for a share of the memory write ", *share * 100, '%'));
  }
  if (!text.ends_with('%')) return {.bytes = read_limit(text)};
  const auto percent = read_number<double>(strip(text.substr(0, text.size() - 1)));
  if (!percent || !(*percent >= 0 && *percent <= 100)) {
    throw UsageError("it accepts a size, or a percentage from 0% to 100%");
  }
  return {.percent = percent};
}

std::size_t read_host_limit(Text text) {
  const Amount amount = read_amount(text);
  if (!amount.percent) return amount.bytes;
  return amount.of(detail::host_memory().capacity(detail::ranks_on_node()));
}

void read_device_limit(Settings& settings, Text text) {
  const Amount amount = read_amount(text);
  settings.limit_device = amount.bytes;
  settings.limit_device_percent = amount.percent;
}

PerPlace<bool> read_pooled_places(Text text) {
  constexpr PerPlace<unsigned> bit{{8, 2, 1, 4}};
  unsigned bits = 0;
  for (const Text word : detail::split(text, ",+| ")) {
    const auto number = read_number<unsigned>(word);
    const std::string lower = lowercase(word);
    if (const auto where = read_place(word)) {
      bits |= bit[*where];
    } else if (number && *number < 16) {
      bits |= *number;
    } else if (lower == "all" || lower == "on" || lower == "true" || lower == "yes") {
      bits = 15;
    } else if (!word.empty() && lower != "none" && lower != "off" && lower != "false" &&
               lower != "no") {
      throw UsageError(
          "it accepts all, none, a list of unified, device, pinned and host, "
          "or the sum of their bits 1, 2, 4 and 8");
    }
  }
  PerPlace<bool> pooled;
  for (const Where where : all_places) pooled[where] = (bits & bit[where]) != 0;
  return pooled;
}

Sync read_sync(Text text) {
  if (lowercase(text) == "strict") return Sync::strict;
  if (lowercase(text) == "deferred") return Sync::deferred;
  throw UsageError("it accepts deferred or strict");
}

int read_print_level(Text text) {
  const auto level = read_number<int>(text);
  if (!level || *level < 0 || *level > 4) throw UsageError("it accepts 0, 1, 2, 3 or 4");
  return *level;
}

double read_seconds(Text text) {
  if (text.ends_with('s')) text.remove_suffix(1);
  const auto seconds = read_number<double>(strip(text));
  if (!seconds || !std::isfinite(*seconds) || *seconds <= 0) {
    throw UsageError("it accepts a positive number of seconds");
  }
  return *seconds;
}

Budget read_budget(Text part) {
  const std::size_t equals = part.rfind('=');
  if (equals == Text::npos) throw UsageError("it has no '='; write SHELF=SIZE or SHELF@PLACE=SIZE");
  Budget budget{.shelf = {}, .bytes = read_limit(strip(part.substr(equals + 1)))};
  Text shelf = strip(part.substr(0, equals));
  if (const std::size_t at = shelf.rfind('@'); at != Text::npos) {
    const Text place = strip(shelf.substr(at + 1));
    budget.where = read_place(place);
    if (!budget.where) {
      throw UsageError(quote(place) + " is not a place: write host, device, unified or pinned");
    }
    shelf = strip(shelf.substr(0, at));
  } else if (shelf.empty()) {
    throw UsageError("it names no shelf; write SHELF=SIZE, or @PLACE=SIZE for the root");
  }
  budget.shelf = shelf;
  return budget;
}

// Whether it is a number with at most a unit after it. Parsing says what else is wrong with it.
bool looks_like_limit(Text text) {
  try {
    if (!read_number<double>(text)) read_limit(text);
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

// Spaces may part budgets, and may also stand in a size or a name. So a budget ends at the last
// space that has a size before it and a name after it. Removes that budget from `list`.
Text take_budget(Text& list) {
  std::size_t equals = list.find('=');
  for (std::size_t next = 0; (next = list.find('=', equals + 1)) != Text::npos; equals = next) {
    for (std::size_t end = next - 1; end > equals; --end) {
      const bool is_space = list[end] == ' ' || list[end] == '\t';
      if (is_space && !strip(list.substr(end, next - end)).empty() &&
          looks_like_limit(strip(list.substr(equals + 1, end - equals)))) {
        return strip(std::exchange(list, strip(list.substr(end))).substr(0, end));
      }
    }
  }
  return std::exchange(list, {});
}

std::vector<Budget> read_budgets(Text text) {
  std::vector<Text> parts;
  for (Text list : detail::split(text, ",;\n\r")) {
    while (!list.empty()) parts.push_back(take_budget(list));
  }
  std::vector<Budget> budgets;
  for (const Text part : parts) {
    try {
      budgets.push_back(read_budget(part));
    } catch (const UsageError& error) {
      throw UsageError(concat("in the part ", quote(part), ", ", error.what()));
    }
  }
  return budgets;
}

std::size_t read_connections(Text text) {
  const auto count = read_number<std::size_t>(text);
  if (!count || *count < 1 || *count > 256) throw UsageError("it accepts 1 to 256");
  return *count;
}

// A folder's name may hold colons, but a size begins with a number and has no slash.
NodeCacheSetting read_node_cache(Text text) {
  const std::string word = lowercase(text);
  if (word == "off" || word == "none" || word == "no" || word == "false") return {.bytes = 0};
  if (word == "on" || word == "yes" || word == "true" || word == "1") return {};
  const std::size_t colon = text.rfind(':');
  const Text last = strip(text.substr(colon == Text::npos ? 0 : colon + 1));
  const Text digits = last.substr(last.starts_with('.') ? 1 : 0);
  if (digits.empty() || digits[0] < '0' || digits[0] > '9' || last.find('/') != Text::npos)
    return {std::string(text)};
  return {std::string(colon == Text::npos ? "" : strip(text.substr(0, colon))), parse_size(last)};
}

Halos read_halos(Text text) {
  if (lowercase(text) == "mpi") return Halos::mpi;
  if (lowercase(text) == "home") return Halos::home;
  throw UsageError("it accepts mpi or home");
}

std::string read_text(Text text) { return std::string(text); }

std::string note_on_pool(Text text) {
  return text != "1"
             ? ""
             : "pools unified memory alone; write all to pool every space, or unified to keep this";
}

std::string note_on_amount(Text text) {
  const std::size_t number = read_number<std::size_t>(text).value_or(0);
  if (number == 0 || number > 100) return "";
  return concat("counts bytes; for a share of the memory write ", number == 1 ? 100 : number, '%');
}

// A file of variables, unlike a shell, passes its quotes on.
Text without_quotes(Text text) {
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? strip(text.substr(1, text.size() - 2)) : text;
}

// Text that is copied from a web page has no-break spaces.
std::string with_plain_spaces(Text text) {
  constexpr Text no_break = "\xC2\xA0";
  std::string plain(text);
  for (std::size_t at = 0; (at = plain.find(no_break, at)) != Text::npos;)
    plain.replace(at, no_break.size(), " ");
  return plain;
}

// A path is taken as it is.
std::string cleaned(Text name, Text value) {
  constexpr std::array<Text, 4> with_paths{"LARDER_REPORT", "LARDER_TRACE", "LARDER_STORE",
                                           "LARDER_NODE_CACHE"};
  if (std::ranges::count(with_paths, name) != 0) return std::string(without_quotes(strip(value)));
  return std::string(without_quotes(strip(with_plain_spaces(value))));
}

struct Variable {
  Text name;
  void (*read)(Settings&, Text);
  /// What to say of a value that is valid, but seldom meant. Empty for all others.
  std::string (*note)(Text) = nullptr;
};

template <auto field, auto read>
constexpr Variable variable(Text name, std::string (*note)(Text) = nullptr) {
  return {name, [](Settings& settings, Text text) { settings.*field = read(text); }, note};
}

constexpr std::array variables{
    variable<&Settings::pool, read_pooled_places>("LARDER_POOL", note_on_pool),
    variable<&Settings::pool_max_block_size, read_limit>("LARDER_POOL_MAX_BLOCK_SIZE"),
    variable<&Settings::pool_limit, read_amount>("LARDER_POOL_LIMIT", note_on_amount),
    variable<&Settings::pool_max_cached, read_amount>("LARDER_POOL_MAX_CACHED", note_on_amount),
    variable<&Settings::sync, read_sync>("LARDER_SYNC"),
    variable<&Settings::check, read_switch>("LARDER_CHECK"),
    variable<&Settings::print_level, read_print_level>("LARDER_PRINT_LEVEL"),
    variable<&Settings::messages, read_switch>("LARDER_MESSAGES"),
    variable<&Settings::message_threshold, read_limit>("LARDER_MESSAGE_THRESHOLD"),
    variable<&Settings::jump_threshold, read_limit>("LARDER_JUMP_THRESHOLD"),
    variable<&Settings::limit_host, read_host_limit>("LARDER_LIMIT_HOST", note_on_amount),
    Variable{"LARDER_LIMIT_DEVICE", read_device_limit, note_on_amount},
    variable<&Settings::budgets, read_budgets>("LARDER_BUDGETS"),
    variable<&Settings::report, read_text>("LARDER_REPORT"),
    variable<&Settings::trace, read_text>("LARDER_TRACE"),
    variable<&Settings::findings, read_switch_or_auto>("LARDER_FINDINGS"),
    variable<&Settings::call_sites, read_call_sites>("LARDER_CALL_SITES"),
    variable<&Settings::resize_in_place, read_switch_or_auto>("LARDER_RESIZE_IN_PLACE"),
    variable<&Settings::store, read_text>("LARDER_STORE"),
    variable<&Settings::paging_timeout, read_seconds>("LARDER_PAGING_TIMEOUT"),
    variable<&Settings::generation_timeout, read_seconds>("LARDER_GENERATION_TIMEOUT"),
    variable<&Settings::s3_connections, read_connections>("LARDER_S3_CONNECTIONS"),
    variable<&Settings::node_cache, read_node_cache>("LARDER_NODE_CACHE"),
    variable<&Settings::halos, read_halos>("LARDER_HALOS"),
};

// LARDER_DEV_* belongs to the build scripts, and names such as Larder_ROOT to CMake.
bool is_meant_as_setting(Text name) {
  if (name.starts_with("LARDER_")) return !name.starts_with("LARDER_DEV_");
  const std::string lower = lowercase(name);
  return lower.starts_with("larder_") && std::ranges::any_of(variables, [&](const Variable& known) {
           return lowercase(known.name) == lower;
         });
}

void warn_of_unknown(Text name) {
  const auto nearest = std::ranges::min(variables, {}, [&](const Variable& known) {
    return detail::edit_distance(lowercase(name), lowercase(known.name));
  });
  detail::say(
      concat(quote(name), " is not a setting and is ignored; did you mean ", nearest.name, "?"));
}

}  // namespace

Settings Settings::from_environment() {
  Settings settings;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const Text assignment = *entry;
    const std::size_t equals = assignment.find('=');
    const Text name = assignment.substr(0, equals);
    if (equals == Text::npos || !is_meant_as_setting(name)) continue;
    const auto* const known = std::ranges::find(variables, name, &Variable::name);
    const std::string value = cleaned(name, assignment.substr(equals + 1));
    if (known == variables.end()) {
      warn_of_unknown(name);
    } else if (!value.empty()) {
      try {
        known->read(settings, value);
      } catch (const UsageError& error) {
        throw UsageError(concat(name, " is ", quote(value), ": ", error.what()));
      }
      const std::string note = known->note != nullptr ? known->note(value) : "";
      if (!note.empty()) detail::say(concat(name, " is ", quote(value), ", which ", note));
    }
  }
  return settings;
}

}  // namespace larder
