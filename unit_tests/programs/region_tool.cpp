// A Kokkos tool that Larder must not displace.

#include <cstdio>

extern "C" {
void kokkosp_push_profile_region(const char* name) { std::printf("tool saw %s\n", name); }
void kokkosp_pop_profile_region() { std::puts("tool saw the end"); }
void kokkosp_finalize_library() { std::puts("tool finalized"); }
}
