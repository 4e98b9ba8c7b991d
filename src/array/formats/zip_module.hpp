#pragma once

#include "store/home/home.hpp"

// Zip archives are read by a module that is loaded with the first, since libzip brings a library of
// cryptography with it.
namespace larder::detail {

struct ZipModule {
  /// The members as a home that is only read. Where all lie in one folder, that is its root. It and
  /// its objects throw `FormatError`, with the cause alone.
  std::shared_ptr<Home> (*open)(std::shared_ptr<Object> file, std::string name);
};

inline constexpr const char* zip_module_symbol = "larder_zip_module";

}  // namespace larder::detail
