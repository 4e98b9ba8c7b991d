# shellcheck shell=bash
# Packages from conda-forge. Needs debian.sh.

# from_conda_forge PREFIX PACKAGE...
from_conda_forge() {
  local prefix=$1
  shift
  [[ ! -e $prefix/complete || $(<"$prefix/complete") != "$*" ]] || return 0
  command -v micromamba >/dev/null || die "install $1, or micromamba so that it can be fetched"
  rm -rf "$prefix"
  exclusively micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@"
  echo "$*" >"$prefix/complete"
}

# The Python whose zarr, h5py and netCDF4 the tests compare with.
install_test_python() {
  from_conda_forge "${deps:?}/python" python=3.11 numpy 'zarr>=3' h5py hdf5plugin netcdf4 \
    xarray dask-core s3fs mypy matplotlib-base pip scikit-build-core pybind11
}

# The S3 server of the tests, and the client that the benchmarks compare with.
install_s3_programs() {
  from_conda_forge "$deps/s3" seaweedfs rclone
}
