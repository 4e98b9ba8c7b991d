#pragma once

namespace larder {

/// While one lives, no other thread of Larder's is inside the HDF5 library, nor any other that
/// holds one. Larder reads HDF5 and netCDF-4 files on threads of its own, so a program holds this
/// around its own calls to those libraries unless HDF5 was built thread-safe.
///
/// They nest, on any thread. Pages of such files cannot be fetched meanwhile: a read that waits
/// for 0.7 of `Settings::paging_timeout` fails with an error that names this lock.
class Hdf5Lock {
 public:
  Hdf5Lock();
  Hdf5Lock(const Hdf5Lock&) = delete;
  Hdf5Lock& operator=(const Hdf5Lock&) = delete;
  ~Hdf5Lock();
};

}  // namespace larder
