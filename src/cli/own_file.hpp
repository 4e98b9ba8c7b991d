#pragma once

#include <dlfcn.h>

#include <filesystem>

#include <larder/core/error.hpp>

#include "core/text.hpp"
#include "ledger/run.hpp"

namespace larder::cli {

/// One that is installed beside Larder::base, wherever that has been moved.
inline std::filesystem::path own_file(const char* name,
                                      std::string_view if_missing = "install Larder again") {
  Dl_info base{};
  ::dladdr(detail::base_library_anchor(), &base);
  std::filesystem::path path =
      std::filesystem::weakly_canonical(base.dli_fname != nullptr ? base.dli_fname : "")
          .parent_path() /
      name;
  if (!std::filesystem::exists(path))
    throw Error(detail::concat(detail::quote(path.native()), " is missing; ", if_missing));
  return path;
}

}  // namespace larder::cli
