#include "cli/arguments.hpp"

#include <algorithm>
#include <charconv>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder::cli {

using detail::concat;
using detail::quote;

Arguments::Arguments(const Command& command, std::span<char* const> words) {
  for (bool only_operands = false; !words.empty();) {
    const std::string_view word = words.front();
    std::size_t taken = 1;
    if (only_operands || word.size() < 2 || word.front() != '-') {
      operands_.emplace_back(word);
      only_operands = only_operands || command.options_come_first;
    } else if (word == "--") {
      only_operands = true;
    } else if (word == "--help" || word == "-h") {
      wants_help_ = true;
      return;
    } else {
      taken = take_option(command, words);
    }
    words = words.subspan(taken);
  }
  if (operands_.size() < command.least_operands) {
    throw UsageError(concat(command.name, " lacks an argument\n", usage_of(command)));
  }
  if (operands_.size() > command.most_operands) {
    throw UsageError(concat(quote(operands_[command.most_operands]), " is an argument too many\n",
                            usage_of(command)));
  }
}

std::size_t Arguments::take_option(const Command& command, std::span<char* const> words) {
  const std::string_view word = words.front();
  const std::string_view spelled = word.substr(0, word.find('='));
  const bool joined = spelled.size() < word.size();
  const auto option = std::ranges::find(command.options, spelled.substr(2), &Option::name);
  if (!spelled.starts_with("--") || option == command.options.end()) {
    throw UsageError(concat(command.name, " has no option ", quote(spelled), "; see 'larder ",
                            command.name, " --help'"));
  }
  std::string& value = values_[std::string(option->name)];
  if (option->value.empty()) {
    if (joined) throw UsageError(concat(spelled, " takes no value"));
    return 1;
  }
  value = joined ? word.substr(spelled.size() + 1) : words.size() > 1 ? words[1] : "";
  if (value.empty() || (!joined && value == "--")) {
    throw UsageError(concat(spelled, " needs a value: ", spelled, ' ', option->value));
  }
  return joined ? 1 : 2;
}

std::optional<std::string> Arguments::value(std::string_view option) const {
  const auto found = values_.find(option);
  return found != values_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<std::string> Arguments::choice(
    std::string_view option, std::initializer_list<std::string_view> accepted) const {
  const auto text = value(option);
  if (!text) return std::nullopt;
  std::string listed;
  for (const std::string_view word : accepted) {
    if (word == detail::lowercase(*text)) return std::string(word);
    listed += concat(listed.empty() ? "" : ", ", word);
  }
  throw UsageError(concat("--", option, " is ", quote(*text), ": it accepts ", listed));
}

std::optional<std::size_t> Arguments::size(std::string_view option) const {
  const auto text = value(option);
  try {
    return text ? std::optional(parse_size(*text)) : std::nullopt;
  } catch (const UsageError& error) {
    throw UsageError(concat("--", option, ": ", error.what()));
  }
}

std::optional<std::size_t> Arguments::count(std::string_view option) const {
  const auto text = value(option);
  if (!text) return std::nullopt;
  std::size_t number = 0;
  const char* const last = text->data() + text->size();
  const auto [end, status] = std::from_chars(text->data(), last, number);
  if (status != std::errc{} || end != last) {
    throw UsageError(concat("--", option, " takes a whole number, not ", quote(*text)));
  }
  return number;
}

}  // namespace larder::cli
