// The library that `larder run --pool` preloads. Every process of the run gets it, shells and
// launchers too, so it needs the C library alone and only passes calls on until the plug-in has
// checked the program's Kokkos and attached the pool.

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "tool/interposers.hpp"

namespace {

std::atomic<const larder::detail::StockPool*> attached{nullptr};

const larder::detail::StockPool* stock_pool() { return attached.load(std::memory_order_acquire); }

struct LoadedObject {
  int index = 0;
  char path[PATH_MAX] = {};
};

// Copies the path out, since nothing may be opened while the loader's list is held.
bool find_loaded_object(LoadedObject& wanted) {
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    LoadedObject& found = *static_cast<LoadedObject*>(data);
    if (found.index-- > 0) return 0;
    (void)std::snprintf(found.path, sizeof found.path, "%s", object->dlpi_name);
    return 1;
  };
  return ::dl_iterate_phdr(visit, &wanted) != 0;
}

bool is_stand_in(const void* function) {
  Dl_info theirs{};
  Dl_info ours{};
  return ::dladdr(function, &theirs) != 0 && ::dladdr(&attached, &ours) != 0 &&
         theirs.dli_fbase == ours.dli_fbase;
}

// A Kokkos that came with a module, such as one of Python's, is outside the global scope. The
// handle stays open so that the function stays loaded.
void* find_in_modules(const char* symbol) {
  for (int index = 1;; ++index) {
    LoadedObject object{.index = index};
    if (!find_loaded_object(object)) return nullptr;
    void* const handle = ::dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    void* const function = ::dlsym(handle, symbol);
    if (function != nullptr && !is_stand_in(function)) return function;
    ::dlclose(handle);
  }
}

void* find_original(std::atomic<void*>& known, const char* symbol) {
  void* function = known.load(std::memory_order_acquire);
  if (function != nullptr) return function;
  function = ::dlsym(RTLD_NEXT, symbol);
  if (function == nullptr) function = find_in_modules(symbol);
  if (function == nullptr) {
    (void)std::fprintf(stderr, "larder: no loaded library defines %s\n", symbol);
    std::abort();
  }
  known.store(function, std::memory_order_release);
  return function;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void larder_attach_stock_pool(
    const larder::detail::StockPool* pool) {
  attached.store(pool, std::memory_order_release);
}

#define LARDER_STAND_IN(symbol) symbol
#define LARDER_ORIGINAL(symbol)                       \
  static constinit std::atomic<void*> known{nullptr}; \
  auto* const original = reinterpret_cast<Function*>(find_original(known, #symbol))

LARDER_HOST_SPACES(LARDER_INTERPOSE_SPACE, LARDER_INTERPOSE_ON_INSTANCE)
LARDER_CUDA_SPACES(LARDER_INTERPOSE_SPACE, LARDER_INTERPOSE_ON_INSTANCE)
LARDER_HIP_SPACES(LARDER_INTERPOSE_SPACE, LARDER_INTERPOSE_ON_INSTANCE)
LARDER_SYCL_SPACES(LARDER_INTERPOSE_SPACE, LARDER_INTERPOSE_ON_INSTANCE)
LARDER_SPACES_WITH_INNER_CALLS(LARDER_INTERPOSE_INNER_CALLS)
