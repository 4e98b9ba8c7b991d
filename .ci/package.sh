# shellcheck shell=bash
# Each way of getting Larder, tried by a project outside the checkout.

# configure_outside FOLDER CMAKE-ARGUMENT...
configure_outside() {
  local folder=$1 arguments
  shift
  mapfile -t arguments < <(./dev cmake-args)
  mkdir "$folder"
  cp -r unit_tests/package/{CMakeLists.txt,first.f90} unit_tests/c/c_test.c examples "$folder"
  cmake -S "$folder" -B "$folder/build" -G Ninja "$@" "${arguments[@]}" >/dev/null
}

# run_in_languages FOLDER LANGUAGES CMAKE-ARGUMENT... runs C and Fortran programs under ASan.
run_in_languages() {
  local folder=$1 languages=$2
  shift 2
  configure_outside "$folder" "-DLANGUAGES=$languages" --no-warn-unused-cli \
    -DCMAKE_{C,CXX,Fortran}_FLAGS=-fsanitize=address "$@"
  case $languages in
    C*)
      cmake --build "$folder/build" --target c_test
      "$folder/build/c_test" "$folder/store"
      ;;&
    *Fortran*)
      cmake --build "$folder/build" --target first
      "$folder/build/first" | grep 19448
      ;;&
    *CXX*)
      cmake --build "$folder/build" --target larder_heat
      "$folder/build/examples/larder_heat" "$folder/heat" 20 | grep 'it matches'
      ;;
  esac
}

# run_outside FOLDER CMAKE-ARGUMENT...
run_outside() {
  local folder=$1
  configure_outside "$@"
  cmake --build "$folder/build" --parallel "${jobs:?}" --target larder_demo larder_gray_scott_mpi
  "$folder/build/examples/larder_demo" --size 4MiB --folder "$folder" | grep 'it matches'
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMP_NUM_THREADS=1 mpirun --oversubscribe \
    -n 2 "$folder/build/examples/larder_gray_scott_mpi" "$folder/run" 5 16 | grep 'it matches'
}

# The archive is an installed prefix, which unpacking moves.
stage_package() {
  local scratch python=${deps:?}/python/bin/python
  scratch=$(mktemp -d)
  rm -rf build/packages build/ci-wheel
  # With the flags of ./dev's build, and a folder beside it, the wheel's objects are in ccache.
  SKBUILD_BUILD_DIR=build/ci-wheel CMAKE_ARGS="-DLarder_ENABLE_WERROR=ON -DCMAKE_CXX_COMPILER=${CXX:-c++}" \
    ./dev package
  mkdir "$scratch/moved"
  tar -xf build/packages/*.tar.gz -C "$scratch/moved" --strip-components 1
  "$scratch/moved/bin/larder" check --short --timeout 200 | grep 'trials were right'
  run_outside "$scratch/from-archive" "-DLarder_ROOT=$scratch/moved"
  run_in_languages "$scratch/in-c" C "-DLarder_ROOT=$scratch/moved"
  run_in_languages "$scratch/in-fortran" Fortran "-DLarder_ROOT=$scratch/moved"
  run_in_languages "$scratch/in-all" 'C;Fortran;CXX' "-DLarder_ROOT=$scratch/moved"
  run_outside "$scratch/from-git" "-DLARDER_GIT_URL=file://$PWD" "-DLARDER_GIT_TAG=$(git rev-parse HEAD)"
  # A project in C++ alone has looked for no Fortran. Once it enables that, it gets the module.
  if grep CMAKE_Fortran_COMPILER "$scratch/from-git/build/CMakeCache.txt"; then return 1; fi
  cmake "$scratch/from-git/build" '-DLANGUAGES=Fortran;CXX' >/dev/null
  cmake --build "$scratch/from-git/build" --parallel "${jobs:?}" --target first
  "$scratch/from-git/build/first" | grep 19448
  "$python" -m pip install --quiet --no-index --no-deps --root-user-action ignore \
    --target "$scratch/site" build/packages/*.whl
  PYTHONPATH=$scratch/site:$PWD/unit_tests/s3 "$python" -B unit_tests/package/try_modules.py \
    "$scratch/moved/bin/larder" "$scratch/from-git/run"
  rm -rf "$scratch"
}
