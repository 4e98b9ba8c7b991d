#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>

namespace demo {

struct Options {
  std::filesystem::path input;  ///< Empty for a made-up array.
  std::filesystem::path output;
  std::filesystem::path folder = ".";
  std::size_t size = std::size_t{512} << 20;
  std::optional<std::size_t> cache;
  std::optional<std::size_t> ram;
  bool help = false;
};

extern const char* const usage;

/// Throws `std::exception` for a bad argument.
Options read_options(std::span<char* const> arguments);

}  // namespace demo
