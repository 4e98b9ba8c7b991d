#include "tool/chain.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>

#include <larder/core/messages.hpp>

#include "core/text.hpp"

namespace larder::tool {
namespace {

// As in Kokkos, the command line goes before the environment.
std::string tool_list() {
  const char* variable = std::getenv("KOKKOS_TOOLS_LIBS");
  if (variable == nullptr) variable = std::getenv("KOKKOS_PROFILE_LIBRARY");
  std::string list = variable != nullptr ? variable : "";
  constexpr std::string_view option = "--kokkos-tools-libs=";
  std::ifstream command_line("/proc/self/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) {
    if (word.starts_with(option)) list = word.substr(option.size());
  }
  return list;
}

void bind_events(void* library) {
#define LARDER_BIND(event, fenced, parameters, arguments) \
  next_tool.event.callback =                              \
      reinterpret_cast<decltype(next_tool.event.callback)>(::dlsym(library, "kokkosp_" #event));
  LARDER_PASSED_EVENTS(LARDER_BIND)
  LARDER_HANDLED_EVENTS(LARDER_BIND)
#undef LARDER_BIND
}

}  // namespace

int load_next_tool(int position) {
  const std::string list = tool_list();
  const std::vector<std::string_view> tools = detail::split(list, ";");
  while (++position < std::ssize(tools)) {
    const std::string path(tools[static_cast<std::size_t>(position)]);
    if (path.empty()) continue;
    void* const library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (library == nullptr) {
      detail::say(detail::concat("the tool ", detail::quote(path),
                                 " cannot be loaded and is left out: ", ::dlerror()));
    } else if (::dlsym(library, "larder_is_plug_in") == nullptr) {
      bind_events(library);
      if (::dlsym(library, "kokkosp_request_values") != nullptr) {
        detail::say("tuning events are not passed on to the tool " + detail::quote(path));
      }
      break;
    }
  }
  return position;
}

}  // namespace larder::tool
