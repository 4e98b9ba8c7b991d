// Speaks to the tool in KOKKOS_TOOLS_LIBS as any Kokkos might, with any memory spaces.
//
// usage: mock_kokkos INTERFACE VERSION [SPACE=BYTES...]
//
// With MOCK_END=static a static object frees and finalizes, and with MOCK_END=never nothing does.

#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <span>
#include <string>

#include "tool/interface.hpp"

namespace {

class Run {
 public:
  Run(void* tool, std::span<char*> words) : tool_(tool), views_(words.subspan(3)) {
    call("init_library", 0, std::uint64_t{std::stoul(words[1])}, std::uint32_t{0},
         static_cast<void*>(nullptr));
    call("declare_metadata", "Kokkos Version", static_cast<const char*>(words[2]));
    announce("allocate_data");
  }
  ~Run() {
    announce("deallocate_data");
    call("finalize_library");
  }

 private:
  template <class... Arguments>
  void call(const std::string& event, Arguments... arguments) const {
    reinterpret_cast<void (*)(Arguments...)>(::dlsym(tool_, ("kokkosp_" + event).c_str()))(
        arguments...);
  }

  void announce(const char* event) const {
    for (const char* const view : views_) {
      const std::string word = view;
      larder::tool::SpaceHandle space{};
      word.copy(space.name.data(), word.find('='));
      call(event, space, "mock/view", static_cast<const void*>(view),
           std::uint64_t{std::stoul(word.substr(word.find('=') + 1))});
    }
  }

  void* tool_;
  std::span<char*> views_;
};

std::unique_ptr<Run> outlives_main;

}  // namespace

int main(int count, char** words) {
  const std::string list = std::getenv("KOKKOS_TOOLS_LIBS");
  void* const tool = ::dlopen(list.substr(0, list.find(';')).c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (tool == nullptr) return 3;
  const char* const named = std::getenv("MOCK_END");
  const std::string_view end = named != nullptr ? named : "";
  if (end == "static") {
    outlives_main = std::make_unique<Run>(tool, std::span(words, count));
    return 0;
  }
  const Run run(tool, std::span(words, count));
  if (end == "never") std::exit(0);
}
