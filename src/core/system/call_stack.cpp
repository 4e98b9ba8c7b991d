#include "core/system/call_stack.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#if LARDER_HAS_LIBBACKTRACE
#include <backtrace.h>
#endif

#include "core/text.hpp"

namespace larder::detail {
namespace {

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The function is still mangled. One that was inlined may have only its bare name.
bool is_in_a_library(const Caller& caller) {
  std::string_view name = caller.function;
  if (name.starts_with("__wrap_")) name.remove_prefix(7);
  if (name.starts_with("_Z"))
    name.remove_prefix(std::min(name.find_first_not_of("_ZNK"), name.size()));
  const auto lies_under = [&](std::string_view folder) {
    return caller.file.find(folder) != std::string::npos;
  };
  return starts_with_any(name, {"6larder", "6Kokkos", "St", "9__gnu_cxx", "larder_", "__larder",
                                "_QMlarder", "kokkosp_", "__interceptor_"}) ||
         starts_with_any(base_name(caller.file),
                         {"Kokkos_", "liblarder", "libkokkos", "libasan", "libtsan"}) ||
         lies_under("/include/c++/") || lies_under("include/larder/");
}

// The innermost first: those that were inlined, and then the function that has the address.
std::vector<Caller> callers_at(const void* return_address) {
  // A return address may already belong to the next line.
  const char* const address = static_cast<const char*>(return_address) - 1;
  Caller whole;
  if (Dl_info info{}; ::dladdr(address, &info) != 0) {
    whole.function = or_empty(info.dli_sname);
    whole.file = concat(or_empty(info.dli_fname), "+0x", std::hex,
                        address - static_cast<const char*>(info.dli_fbase));
  }
  std::vector<Caller> callers;
#if LARDER_HAS_LIBBACKTRACE
  if (starts_with_any(base_name(whole.file), {"liblarder", "libkokkos"})) return {whole};
  const auto ignore = [](void*, const char*, int) {};
  static backtrace_state* const state = backtrace_create_state(nullptr, 1, ignore, nullptr);
  if (state == nullptr) return {whole};
  const auto counter = reinterpret_cast<std::uintptr_t>(address);
  backtrace_syminfo(
      state, counter,
      [](void* out, std::uintptr_t, const char* symbol, std::uintptr_t, std::uintptr_t) {
        if (symbol != nullptr) static_cast<Caller*>(out)->function = symbol;
      },
      ignore, &whole);
  backtrace_pcinfo(
      state, counter,
      [](void* out, std::uintptr_t, const char* file, int line, const char* function) {
        if (file != nullptr)
          static_cast<std::vector<Caller>*>(out)->push_back(
              {or_empty(function), file, static_cast<std::size_t>(line)});
        return 0;
      },
      ignore, &callers);
#endif
  if (callers.empty()) return {whole};
  if (!whole.function.empty()) callers.back().function = whole.function;
  return callers;
}

// They would often fill all the room that a name has.
std::string without_template_arguments(std::string_view name) {
  std::string kept;
  std::size_t depth = 0;
  for (const char letter : name) {
    const bool is_operator =
        depth == 0 && (kept.ends_with("operator") || kept.ends_with("operator<"));
    if (letter == '>' && depth > 0) --depth;
    if (depth == 0) kept += letter;
    if (letter == '<' && !is_operator) ++depth;
  }
  return depth == 0 ? kept : std::string(name);
}

// `demangle` would take a function called f for the type float.
std::string readable(const std::string& symbol) {
  return shorten(symbol.starts_with("_Z") ? without_template_arguments(demangle(symbol.c_str()))
                                          : symbol);
}

}  // namespace

std::span<void*> return_addresses(std::span<void*> room) noexcept {
  return room.first(
      static_cast<std::size_t>(::backtrace(room.data(), static_cast<int>(room.size()))));
}

std::optional<Caller> outside_caller_at(const void* address) {
  for (const Caller& caller : callers_at(address)) {
    if (!is_in_a_library(caller))
      return Caller{readable(caller.function), caller.file, caller.line};
  }
  return std::nullopt;
}

std::string call_stack() {
  std::array<void*, 48> room{};
  std::string lines;
  int shown = 0;
  for (const void* const address : return_addresses(room)) {
    for (const Caller& caller : callers_at(address)) {
      if (shown == 0 && is_in_a_library(caller)) continue;
      lines +=
          concat("\n  #", shown++, ' ', caller.function.empty() ? "?" : readable(caller.function),
                 " at ", printable(caller.file), caller.line != 0 ? concat(':', caller.line) : "");
      if (caller.function == "main") return lines;
    }
  }
  return lines;
}

}  // namespace larder::detail
