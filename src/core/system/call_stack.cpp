#include "core/system/call_stack.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdint>

#if LARDER_HAS_LIBBACKTRACE
#include <backtrace.h>
#endif

#include "core/text.hpp"

namespace larder::detail {
namespace {

struct Caller {
  std::string symbol;
  std::string place;
};

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

Caller describe(const char* address) {
  Caller caller;
  if (Dl_info info{}; ::dladdr(address, &info) != 0) {
    caller.symbol = or_empty(info.dli_sname);
    caller.place = concat(or_empty(info.dli_fname), "+0x", std::hex,
                          address - static_cast<const char*>(info.dli_fbase));
  }
#if LARDER_HAS_LIBBACKTRACE
  const auto ignore = [](void*, const char*, int) {};
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, ignore, nullptr);
  if (state == nullptr) return caller;
  const auto counter = reinterpret_cast<std::uintptr_t>(address);
  backtrace_syminfo(
      state, counter,
      [](void* out, std::uintptr_t, const char* symbol, std::uintptr_t, std::uintptr_t) {
        if (symbol != nullptr) static_cast<Caller*>(out)->symbol = symbol;
      },
      ignore, &caller);
  // Inlined calls come first, so the last line is the one in the function that the symbol names.
  backtrace_pcinfo(
      state, counter,
      [](void* out, std::uintptr_t, const char* file, int line, const char*) {
        if (file != nullptr) static_cast<Caller*>(out)->place = concat(file, ':', line);
        return 0;
      },
      ignore, &caller);
#endif
  return caller;
}

bool is_library_symbol(std::string_view symbol) {
  constexpr std::array prefixes{"_ZN6larder", "_ZNK6larder", "_ZN6Kokkos", "_ZNK6Kokkos"};
  return std::ranges::any_of(prefixes,
                             [&](const char* start) { return symbol.starts_with(start); });
}

}  // namespace

std::string call_stack() {
  std::array<void*, 48> addresses{};
  const auto count = static_cast<std::size_t>(::backtrace(addresses.data(), addresses.size()));
  std::string lines;
  int shown = 0;
  for (std::size_t i = 1; i < count; ++i) {
    // A return address may already belong to the next line.
    const Caller caller = describe(static_cast<const char*>(addresses[i]) - 1);
    if (shown == 0 && is_library_symbol(caller.symbol)) continue;
    const std::string name = caller.symbol.empty() ? "?" : demangle(caller.symbol.c_str());
    lines += concat("\n  #", shown++, ' ', shorten(name), " at ", printable(caller.place));
    if (name == "main") break;
  }
  return lines;
}

}  // namespace larder::detail
