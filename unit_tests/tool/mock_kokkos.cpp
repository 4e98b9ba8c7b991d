// Speaks to the tool in KOKKOS_TOOLS_LIBS as any Kokkos might, with any memory spaces.
//
// usage: mock_kokkos INTERFACE VERSION [SPACE=BYTES...]

#include <dlfcn.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "tool/interface.hpp"

int main(int count, char** words) {
  using larder::tool::SpaceHandle;
  const std::string list = std::getenv("KOKKOS_TOOLS_LIBS");
  void* const tool = ::dlopen(list.substr(0, list.find(';')).c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (tool == nullptr) return 3;
  const auto call = [&]<class... Arguments>(const std::string& event, Arguments... arguments) {
    reinterpret_cast<void (*)(Arguments...)>(::dlsym(tool, ("kokkosp_" + event).c_str()))(
        arguments...);
  };
  call("init_library", 0, std::uint64_t{std::stoul(words[1])}, std::uint32_t{0},
       static_cast<void*>(nullptr));
  call("declare_metadata", "Kokkos Version", static_cast<const char*>(words[2]));
  for (const char* const event : {"allocate_data", "deallocate_data"}) {
    for (int i = 3; i < count; ++i) {
      const std::string word = words[i];
      SpaceHandle space{};
      word.copy(space.name.data(), word.find('='));
      call(event, space, "mock/view", static_cast<const void*>(words[i]),
           std::uint64_t{std::stoul(word.substr(word.find('=') + 1))});
    }
  }
  call("finalize_library");
}
