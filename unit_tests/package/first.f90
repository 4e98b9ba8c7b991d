! The first program of docs/fortran.md.
program first
  use, intrinsic :: iso_fortran_env
  use larder
  implicit none
  integer :: status
  real(real64), pointer :: u(:, :, :) => null()
  call larder_initialize()                ! starts Kokkos unless the C++ side has
  call larder_allocate(u, "solver/u", [11, 13, 17], lower=[0, -2, 1], place=larder_host, stat=status)
  print *, larder_live("solver", larder_host)
  call larder_free(u)                     ! nullifies u
  call larder_finalize()
end program
