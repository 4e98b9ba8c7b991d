#include "tool/pooling.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "core/text.hpp"
#include "ledger/stock_views.hpp"
#include "spaces/stock_pool.hpp"
#include "tool/launch.hpp"
#include "tool_build.hpp"

namespace larder::tool {
namespace {

using Attach = void(const detail::StockPool*);

Attach* preloaded_attach() {
  return reinterpret_cast<Attach*>(::dlsym(RTLD_DEFAULT, "larder_attach_stock_pool"));
}

// The pool waits only for the backends that it was compiled for.
void require_same_backends(void* kokkos) {
  const std::vector<std::string_view> ours = detail::split(build::kokkos_backends, ",");
  for (const std::string_view backend : {"Serial", "OpenMP", "Threads", "Cuda", "HIP", "SYCL"}) {
    const std::string initializer = detail::concat(
        "_ZN6Kokkos", backend.size(), backend, "15impl_initializeERKNS_22InitializationSettingsE");
    const bool in_theirs = ::dlsym(kokkos, initializer.c_str()) != nullptr;
    const bool in_ours = std::ranges::count(ours, detail::lowercase(backend)) != 0;
    if (in_theirs == in_ours) continue;
    throw Error(detail::concat("the program's Kokkos ", in_theirs ? "has" : "lacks", " the ",
                               backend,
                               " backend, unlike the one that Larder was built with; build "
                               "Larder with the program's"));
  }
}

// The copy that the program has linked, or else the one beside the plug-in.
void* load_spaces() {
  Dl_info plug_in{};
  ::dladdr(reinterpret_cast<void*>(&load_spaces), &plug_in);
  const std::filesystem::path beside =
      std::filesystem::path(plug_in.dli_fname).parent_path() / build::spaces_library;
  void* library = ::dlopen(build::spaces_library.data(), RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) library = ::dlopen(beside.c_str(), RTLD_NOW);
  if (library == nullptr) throw Error(::dlerror());
  return library;
}

const detail::StockPool* load_pool(std::string_view kokkos_version) {
  if (build::kokkos_version.empty()) throw Error("this Larder was built without Kokkos");
  if (kokkos_version != build::kokkos_version) {
    throw Error(detail::concat("the program has Kokkos ", detail::printable(kokkos_version),
                               ", and Larder was built with ", build::kokkos_version,
                               "; build Larder with the program's"));
  }
  if (build::kokkos_library.empty()) {
    throw Error("Larder was built with a static Kokkos; link the program with Larder::autopool");
  }
  void* const kokkos = ::dlopen(build::kokkos_library.data(), RTLD_LAZY | RTLD_NOLOAD);
  if (kokkos == nullptr) {
    throw Error("the program's Kokkos is linked statically; link it with Larder::autopool");
  }
  require_same_backends(kokkos);
  if (preloaded_attach() == nullptr) {
    throw Error("Larder's library was not preloaded; something has reset LD_PRELOAD");
  }
  const void* const pool = ::dlsym(load_spaces(), "larder_stock_pool");
  if (pool == nullptr) throw Error(::dlerror());
  return static_cast<const detail::StockPool*>(pool);
}

}  // namespace

bool pool_is_wanted() {
  return std::getenv(pool_variable) != nullptr || preloaded_attach() != nullptr;
}

void attach_pool(std::string_view kokkos_version) {
  if (!pool_is_wanted() || detail::is_present(detail::Presence::autopool)) return;
  try {
    const detail::StockPool* const pool = load_pool(kokkos_version);
    preloaded_attach()(pool);
  } catch (const Error& obstacle) {
    detail::note_presence(detail::Presence::pool_excuse);
    detail::say(detail::concat("stock Views are not pooled: ", obstacle.what()));
  }
}

}  // namespace larder::tool
