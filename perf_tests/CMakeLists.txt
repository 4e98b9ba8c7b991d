find_package(benchmark CONFIG REQUIRED)

add_executable(larder_benchmarks main.cpp allocation.cpp ledger.cpp paging.cpp peers.cpp
                                 tiles.cpp time_step.cpp)
larder_target_options(larder_benchmarks)
target_link_libraries(larder_benchmarks PRIVATE Larder::larder benchmark::benchmark ${CMAKE_DL_LIBS})

# Or a short loop that happens to cross a cache line decides a ratio.
target_compile_options(larder_benchmarks PRIVATE $<$<CXX_COMPILER_ID:GNU>:-falign-loops=32>)

# GPU pools to compare with, where they are installed.
find_package(umpire CONFIG QUIET)
find_package(rmm CONFIG QUIET)
if(umpire_FOUND)
  target_link_libraries(larder_benchmarks PRIVATE umpire)
  target_compile_definitions(larder_benchmarks PRIVATE LARDER_HAS_UMPIRE)
endif()
if(rmm_FOUND AND "CUDA" IN_LIST Kokkos_DEVICES)
  target_link_libraries(larder_benchmarks PRIVATE rmm::rmm)
  target_compile_definitions(larder_benchmarks PRIVATE LARDER_HAS_RMM)
endif()
