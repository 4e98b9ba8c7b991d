# shellcheck shell=bash
# Compiles the CUDA and HIP code without a GPU. Debian's Kokkos ships every backend's headers, so
# edited copies of its configuration turn one on. That compiles, but links no program.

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

# each_device_unit COMPILER FLAG...
each_device_unit() {
  "${deps:?}/python/bin/python" -B .ci/device_units.py build/ci-gpu | xargs -P "${jobs:?}" -L 1 "$@"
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
  # A call of a host function from a kernel is only a warning, and compiles to nothing.
  local nvcc=(nvcc -x cu -std=c++20 -arch=sm_90 --extended-lambda
    -Werror cross-execution-space-call "--diag-error=20011,20013,20014,20015" -isystem "$overlay")
  each_device_unit "${nvcc[@]}" -ptx --fdevice-syntax-only -o /dev/null
  { library_files cuda && echo examples/paged/acoustic_wave.cpp; } | xargs -P "$jobs" -I {} \
    "${nvcc[@]}" --Ofast-compile=max "${includes[@]}" -c {} -o /dev/null
  nvcc+=(-DNDEBUG "${includes[@]}")
  # shellcheck disable=SC2016 # The inner shell expands them.
  printf '%s\n' PLAIN PAGED | xargs -P "$jobs" -I {} bash -c '"$@" 2>"build/ci-gpu/$0.log"' {} \
    "${nvcc[@]}" -D{} -cubin -Xptxas -v perf_tests/gray_scott_alone.cpp -o /dev/null
  "${nvcc[@]}" -ptx perf_tests/pager_alone.cpp -o build/ci-gpu/pager.ptx
  ptxas -arch=sm_90 -v build/ci-gpu/pager.ptx -o /dev/null 2>build/ci-gpu/pager.log
  ptxas -arch=sm_90 -v -maxrregcount=64 build/ci-gpu/pager.ptx -o /dev/null 2>build/ci-gpu/capped.log
  clang-tidy-19 --quiet src/backend/cuda.cpp -- -std=c++20 "${includes[@]}" -isystem "$(cuda_headers)"
}

compile_hip() {
  local overlay=$PWD/build/ci-gpu/hip rocm=$deps/hip/usr
  if [[ ! -e $rocm/complete ]]; then
    unpack_unstable "$deps/hip" libamdhip64-dev librocthrust-dev librocprim-dev
    touch "$rocm/complete"
  fi
  write_overlay "$overlay" HIP Kokkos_Setup_HIP.hpp KOKKOS_ARCH_AMD_GFX942 'KOKKOS_ARCH_AMD_GPU "gfx942"'
  from_conda_forge "$deps/hip-libraries" rocm-device-libs=6.4
  local hip=(clang++-19 -x hip -std=c++20 --offload-arch=gfx942 "--rocm-path=$rocm"
    "--rocm-device-lib-path=$deps/hip-libraries/lib/amdgcn/bitcode" -Wall -Wextra -Werror
    -Wno-deprecated-declarations -isystem "$overlay" -isystem "$rocm/include")
  each_device_unit "${hip[@]}" --offload-device-only -fsyntax-only
  hip+=("${includes[@]}")
  # Compiling for the device links its code, and so finds what only the host has.
  library_files hip | xargs -P "$jobs" -n 1 "${hip[@]}" -O1 -c -o /dev/null
  "${hip[@]}" -O2 -DNDEBUG --offload-device-only -S perf_tests/pager_alone.cpp -o build/ci-gpu/pager.s
  clang-tidy-19 --quiet src/backend/hip.cpp -- -std=c++20 -D__HIP_PLATFORM_AMD__ \
    -isystem "$rocm/include" "${includes[@]}"
}

stage_gpu() {
  install_packages clang-19 clang-tidy-19 clang-tools-19 lld-19
  unpack_kokkos "$deps/kokkos-5" libkokkos-dev libkokkos
  Kokkos_ROOT=$deps/kokkos-5/usr configure gpu release
  kokkos_headers=$deps/kokkos-5/usr/include/kokkos
  includes=(-Iinclude -Isrc -Iunit_tests -Ibuild/ci-gpu/include -isystem "$kokkos_headers")
  compile_hip
  compile_cuda
  "$deps/python/bin/python" -B .ci/assembly.py build/ci-gpu
}
