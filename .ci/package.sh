# shellcheck shell=bash
# Each way of getting Larder, tried by a project outside the checkout.

# run_outside FOLDER CMAKE-ARGUMENT...
run_outside() {
  local folder=$1 arguments
  shift
  mapfile -t arguments < <(./dev cmake-args)
  mkdir "$folder"
  cp -r unit_tests/package/CMakeLists.txt examples "$folder"
  cmake -S "$folder" -B "$folder/build" -G Ninja "$@" "${arguments[@]}" >/dev/null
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
  run_outside "$scratch/from-git" "-DLARDER_GIT_URL=file://$PWD" "-DLARDER_GIT_TAG=$(git rev-parse HEAD)"
  "$python" -m pip install --quiet --no-index --no-deps --root-user-action ignore \
    --target "$scratch/site" build/packages/*.whl
  PYTHONPATH=$scratch/site:$PWD/unit_tests/s3 "$python" -B unit_tests/package/try_modules.py \
    "$scratch/moved/bin/larder" "$scratch/from-git/run"
  rm -rf "$scratch"
}
