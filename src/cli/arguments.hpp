#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace larder::cli {

/// The words after a command's name: operands, `--flag`, `--name VALUE` and `--name=VALUE`, in any
/// order. All words after `--` are operands. Of an option that is given twice, the last counts.
class Arguments {
 public:
  /// Throws a `UsageError` that names the word at fault, unless `--help` comes before it.
  Arguments(const Command& command, std::span<char* const> words);

  bool wants_help() const { return wants_help_; }
  const std::vector<std::string>& operands() const { return operands_; }

  bool has(std::string_view option) const { return values_.contains(option); }
  std::optional<std::string> value(std::string_view option) const;
  /// One of `accepted`, written in any case. Throws a `UsageError` that lists them.
  std::optional<std::string> choice(std::string_view option,
                                    std::initializer_list<std::string_view> accepted) const;
  /// A value such as `4GiB`. Throws a `UsageError` that names the option.
  std::optional<std::size_t> size(std::string_view option) const;
  /// A whole number that is not negative. Throws likewise.
  std::optional<std::size_t> count(std::string_view option) const;

 private:
  /// Takes the option that starts `words`, and returns how many words it spans.
  std::size_t take_option(const Command& command, std::span<char* const> words);

  std::vector<std::string> operands_;
  std::map<std::string, std::string, std::less<>> values_;
  bool wants_help_ = false;
};

}  // namespace larder::cli
