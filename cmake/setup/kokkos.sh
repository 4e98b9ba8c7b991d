# shellcheck shell=bash
# Debian's builds of Kokkos, unpacked into a private prefix. Needs debian.sh.

# unpack_kokkos PREFIX DEV-PACKAGE STEM
# Debian unstable's Kokkos needs a newer C library than Debian 12 has. That library is unpacked
# beside it, and the Kokkos target is told to link programs against it.
unpack_kokkos() {
  local prefix=$1 package=$2 stem=$3 lib runtime loader
  [[ ! -e $prefix/complete ]] || return 0
  say "unpacking Debian's $package into $prefix"
  rm -rf "$prefix"
  update_unstable
  unpack_unstable "$prefix" "$package" "$(runtime_package "$package" "$stem")"
  unpack_unstable "$prefix/runtime" libc6 libstdc++6 libgomp1 libgcc-s1 libatomic1
  lib=$prefix/usr/lib/$(g++ -print-multiarch)
  runtime=$prefix/runtime/usr/lib/$(g++ -print-multiarch)
  loader=$(find "$runtime" -maxdepth 1 -name 'ld-linux*.so*' -print -quit)
  sed -i "s|\"/usr/include|\"$prefix/usr/include|; s|;/usr/include|;$prefix/usr/include|" \
    "$lib/cmake/Kokkos/KokkosTargets.cmake"
  # The package names two archives that it does not ship.
  ar rc "$lib/libkokkosalgorithms.a"
  ar rc "$lib/libkokkossimd.a"
  cat >"$lib/cmake/Kokkos/KokkosTargets-runtime.cmake" <<CMAKE
set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_LINK_OPTIONS
  "LINKER:--dynamic-linker=$loader" "LINKER:--disable-new-dtags" "LINKER:-rpath,$runtime:$lib"
  "LINKER:--allow-shlib-undefined")
CMAKE
  touch "$prefix/complete"
}

# Whether CMake finds a recent enough Kokkos with no help.
system_has_kokkos() {
  local probe status=0
  probe=$(mktemp -d)
  printf '%s\n' 'cmake_minimum_required(VERSION 3.22)' 'project(probe CXX)' \
    'find_package(Kokkos CONFIG REQUIRED)' 'if(Kokkos_VERSION VERSION_LESS 4.5)' \
    'message(FATAL_ERROR "too old")' 'endif()' >"$probe/CMakeLists.txt"
  cmake -S "$probe" -B "$probe/build" -G Ninja >/dev/null 2>&1 || status=1
  rm -r "$probe"
  return $status
}

# Sets Kokkos_ROOT to Debian's Kokkos 5, unless the user has named or installed another.
choose_kokkos() {
  if [[ -n ${Kokkos_ROOT:-} ]]; then
    [[ -d $Kokkos_ROOT ]] || die "Kokkos_ROOT is '$Kokkos_ROOT', which is not a folder"
    Kokkos_ROOT=$(realpath "$Kokkos_ROOT")
  elif ! system_has_kokkos; then
    unpack_kokkos "${deps:?}/kokkos-5" libkokkos-dev libkokkos
    Kokkos_ROOT=$deps/kokkos-5/usr
  fi
  export Kokkos_ROOT
}
