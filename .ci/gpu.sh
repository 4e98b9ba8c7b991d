# shellcheck shell=bash
# Compiles the CUDA and HIP code without a GPU. Debian's Kokkos ships every backend's headers, so
# edited copies of its configuration turn one on. That compiles, but does not link.

# write_overlay FOLDER BACKEND SETUP-HEADER ARCHITECTURE-MACRO...
write_overlay() {
  local folder=$1 backend=$2 setup=$3 macros
  shift 3
  macros=$(printf '\\n#define %s' "KOKKOS_ENABLE_$backend" "$@")
  mkdir -p "$folder/desul/atomics"
  sed "s/^#define KOKKOS_ENABLE_OPENMP$/#define KOKKOS_ENABLE_SERIAL$macros/" \
    "$kokkos_headers/KokkosCore_config.h" >"$folder/KokkosCore_config.h"
  sed "s|/\* #undef DESUL_ATOMICS_ENABLE_$backend \*/|#define DESUL_ATOMICS_ENABLE_$backend|" \
    "$kokkos_headers/desul/atomics/Config.hpp" >"$folder/desul/atomics/Config.hpp"
  printf '#include <decl/Kokkos_Declare_%s.hpp>\n' SERIAL "$backend" \
    >"$folder/KokkosCore_Config_DeclareBackend.hpp"
  printf '#include <fwd/Kokkos_Fwd_%s.hpp>\n' SERIAL "$backend" \
    >"$folder/KokkosCore_Config_FwdBackend.hpp"
  echo "#include <setup/$setup>" >"$folder/KokkosCore_Config_SetupBackend.hpp"
}

# The library's files that see Kokkos or a vendor, in one unit as CMake has them. The interposers
# of Larder::autopool come first, since they instantiate records that the others use.
library_files() {
  { echo src/tool/autopool.cpp && files 'src/spaces/*.cpp' 'src/paged/*.cpp'; } |
    sed 's|^src/\(.*\)|#include "\1"|' >build/ci-gpu/library.cpp
  printf '%s\n' build/ci-gpu/library.cpp "src/backend/$1.cpp"
}

kernel_files() {
  files unit_tests/spaces/interface_test.cpp unit_tests/paged/protocol/script.cpp \
    unit_tests/paged/loops/{policy,checked}_test.cpp unit_tests/paged/operations_test.cpp \
    examples/paged/{acoustic_wave,k_means}.cpp examples/standardise/kernels.cpp
}

# nvcc may be a link or a wrapper, so only it knows where its headers are.
cuda_headers() {
  echo '#include <cuda.h>' >build/ci-gpu/headers.cu
  dirname "$(nvcc -M build/ci-gpu/headers.cu | grep -o '[^ ]*/cuda\.h' | sed -n 1p)"
}

compile_cuda() {
  local overlay=$PWD/build/ci-gpu/cuda
  if ! command -v nvcc >/dev/null; then
    from_conda_forge "${deps:?}/cuda" cuda-nvcc-impl cuda-cudart-dev cuda-cccl
    PATH=$deps/cuda/bin:$PATH
  fi
  write_overlay "$overlay" CUDA Kokkos_Setup_Cuda.hpp KOKKOS_ARCH_HOPPER KOKKOS_ARCH_HOPPER90
  { kernel_files && library_files cuda; } | xargs -P "${jobs:?}" -I {} \
    nvcc -x cu -std=c++20 -arch=sm_90 --extended-lambda --expt-relaxed-constexpr --Ofast-compile=max \
    -Werror cross-execution-space-call -isystem "$overlay" "${includes[@]}" -c {} -o /dev/null
  # shellcheck disable=SC2016 # The inner shell expands them.
  printf '%s\n' PLAIN PAGED | xargs -P "$jobs" -I {} bash -c '"$@" 2>"build/ci-gpu/$0.log"' {} \
    nvcc -x cu -std=c++20 -arch=sm_90 --extended-lambda --expt-relaxed-constexpr -DNDEBUG -D{} \
    -cubin -Xptxas -v -isystem "$overlay" "${includes[@]}" perf_tests/gray_scott_alone.cpp -o /dev/null
  "$deps/python/bin/python" -B .ci/registers.py build/ci-gpu/{PLAIN,PAGED}.log
  clang-tidy-19 --quiet src/backend/cuda.cpp -- -std=c++20 "${includes[@]}" -isystem "$(cuda_headers)"
}

compile_hip() {
  local overlay=$PWD/build/ci-gpu/hip rocm=$deps/hip/usr
  if [[ ! -e $rocm/complete ]]; then
    unpack_unstable "$deps/hip" libamdhip64-dev librocthrust-dev librocprim-dev
    touch "$rocm/complete"
  fi
  write_overlay "$overlay" HIP Kokkos_Setup_HIP.hpp KOKKOS_ARCH_AMD_GFX942 'KOKKOS_ARCH_AMD_GPU "gfx942"'
  local hip=(clang++-19 -x hip -std=c++20 --offload-arch=gfx942 -nogpulib "--rocm-path=$rocm"
    -Wall -Wextra -Werror -isystem "$overlay" -isystem "$rocm/include" "${includes[@]}" -o /dev/null)
  kernel_files | xargs -P "$jobs" -n 1 "${hip[@]}" -O1 --offload-device-only -S
  { kernel_files && library_files hip; } | xargs -P "$jobs" -n 1 "${hip[@]}" --offload-host-only -c
  clang-tidy-19 --quiet src/backend/hip.cpp -- -std=c++20 -D__HIP_PLATFORM_AMD__ \
    -isystem "$rocm/include" "${includes[@]}"
}

stage_gpu() {
  install_packages clang-19 clang-tidy-19
  unpack_kokkos "$deps/kokkos-5" libkokkos-dev libkokkos
  cmake -S . -B build/ci-gpu -DLarder_ENABLE_KOKKOS=OFF >/dev/null # For larder/config.hpp.
  kokkos_headers=$deps/kokkos-5/usr/include/kokkos
  includes=(-Iinclude -Isrc -Iunit_tests -Ibuild/ci-gpu/include -isystem "$kokkos_headers")
  compile_hip
  compile_cuda
}
