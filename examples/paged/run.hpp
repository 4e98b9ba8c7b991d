#pragma once

// The arguments, errors and verdict of each example.

#include <Kokkos_Core.hpp>
#include <charconv>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

struct Arguments {
  std::vector<std::string> words;
  std::string usage;

  const std::string& text(std::size_t place) const {
    if (place >= words.size() || words[place].starts_with("--")) throw std::invalid_argument(usage);
    return words[place];
  }

  std::size_t number(std::size_t place, std::size_t otherwise) const {
    if (place >= words.size()) return otherwise;
    const std::string& word = words[place];
    std::size_t value = 0;
    if (*std::from_chars(word.data(), word.data() + word.size(), value).ptr == '\0' && value > 0)
      return value;
    throw std::invalid_argument("'" + word + "' is not a positive number; " + usage);
  }
};

/// `job` returns whether its result matches the in-core version's.
inline int run(int argc, char** argv, const std::string& operands, bool (*job)(const Arguments&)) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  try {
    const bool matches =
        job({{argv + 1, argv + argc}, "usage: " + std::string(argv[0]) + ' ' + operands});
    std::cout << (matches ? "it matches" : "it DIFFERS from") << " the in-core version\n";
    return matches ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}

}  // namespace example
