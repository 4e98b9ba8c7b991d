#include "options.hpp"

#include <stdexcept>
#include <string>

#include <larder/core/size.hpp>

namespace demo {

const char* const usage = R"(usage: larder_demo [FILE.npy] [OPTION...]

Standardises each column of an array to mean 0 and variance 1, a page at a time.
Without a file it makes one up. The file is never changed.

  --output FILE.npy  where the result goes (NAME.standardised.npy in the folder)
  --folder FOLDER    for the result, the made-up array and the spill file
  --size SIZE        of the made-up array (512MiB)
  --cache SIZE       of the page cache (an eighth of the array, up to 32MiB)
  --ram SIZE         of the store's RAM tier (a quarter of the array, up to 128MiB)
)";

Options read_options(std::span<char* const> arguments) {
  Options options;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string argument = arguments[i];
    const std::string name = argument.substr(0, argument.find('='));
    const auto value = [&]() -> std::string {
      if (name != argument) return argument.substr(name.size() + 1);
      if (++i == arguments.size()) throw std::invalid_argument(name + " needs a value");
      return arguments[i];
    };
    if (name == "--help" || name == "-h") {
      options.help = true;
    } else if (name == "--output") {
      options.output = value();
    } else if (name == "--folder") {
      options.folder = value();
    } else if (name == "--size") {
      options.size = larder::parse_size(value());
    } else if (name == "--cache") {
      options.cache = larder::parse_size(value());
    } else if (name == "--ram") {
      options.ram = larder::parse_size(value());
    } else if (argument.starts_with("--kokkos-")) {
      continue;
    } else if (argument.empty() || argument.starts_with('-') || !options.input.empty()) {
      throw std::invalid_argument("unexpected argument '" + argument + "'; see --help");
    } else {
      options.input = argument;
    }
  }
  if (options.output.empty()) {
    const std::string stem = options.input.empty() ? "demo" : options.input.stem().string();
    options.output = options.folder / (stem + ".standardised.npy");
  }
  std::error_code ignored;
  if (std::filesystem::equivalent(options.input, options.output, ignored)) {
    throw std::invalid_argument("--output names the input file, which is never changed");
  }
  return options;
}

}  // namespace demo
