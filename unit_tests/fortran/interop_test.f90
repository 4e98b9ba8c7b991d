!> A program whose C++ side starts Kokkos, and which shares arrays and a checkpoint with it.
subroutine test_interop(folder)
  use, intrinsic :: iso_c_binding
  use checks
  use larder
  implicit none
  character(*), intent(in) :: folder

  interface
    subroutine start_kokkos() bind(c)
    end subroutine
    subroutine end_kokkos() bind(c)
    end subroutine
    logical(c_bool) function kokkos_runs() bind(c)
      import
    end function
    subroutine number_elements(array) bind(c)
      import
      type(larder_array), intent(in) :: array
    end subroutine
    logical(c_bool) function refuses_wrong_views(whole, section) bind(c)
      import
      type(larder_array), intent(in) :: whole, section
    end function
    logical(c_bool) function sees_logicals_and_complexes(logicals, complexes) bind(c)
      import
      type(larder_array), intent(in) :: logicals, complexes
    end function
    type(larder_array) function make_shared_view(rows, left) bind(c)
      import
      integer(c_int), value :: rows
      logical(c_bool), value :: left
    end function
    logical(c_bool) function double_checkpoint(tiers) bind(c)
      import
      character(kind=c_char), intent(in) :: tiers(*)
    end function
  end interface

  real(c_double), pointer :: u(:, :) => null(), v(:, :) => null()
  real(c_float), pointer :: single(:, :) => null()
  complex(c_double), pointer :: z(:) => null()
  real(c_double) :: numbered(3, 4)
  logical, target :: mask(2) = [.false., .true.]
  type(larder_array) :: shared, copy
  type(larder_store) :: store
  integer :: i, j

  call start_kokkos()
  call larder_initialize()
  numbered = reshape([((10 * i + j, i=0, 2), j=0, 3)], [3, 4])
  call larder_allocate(u, "u", [3, 4], lower=[-1, 5])
  call number_elements(larder_describe(u))
  call check(all(u == numbered), "C++ writes a Fortran array in place")
  call check(logical(refuses_wrong_views(larder_describe(u), larder_describe(u(:0, :)))), "checks")
  call larder_allocate(z, "z", [2])
  z = [(1, 2), (3, -4)]
  call check(logical(sees_logicals_and_complexes(larder_describe(mask), larder_describe(z))), "types")
  call larder_free(z)

  shared = make_shared_view(3, .true._c_bool)
  call larder_associate(v, shared, lower=[0, 0])
  call check(all(shape(v) == [3, 4]) .and. v(2, 1) == 21 .and. sum(v) == 21, "a View is a pointer")
  call check(larder_live("kokkos") == 96, "it outlives C++'s last copy")
  call larder_free(v, status, message)
  call check_refused(larder_usage_error, "foreign pointer")
  call larder_associate(single, shared, stat=status, errmsg=message)
  call check_refused(larder_usage_error, "float64 of shape (3 x 4), not float32")
  copy = shared
  call larder_release(shared)
  call check(larder_live("kokkos") == 0, "releasing frees it")
  call larder_release(copy, status, message)
  call check_refused(larder_usage_error, "has been closed")
  shared = make_shared_view(0, .true._c_bool)
  call larder_associate(v, shared)
  call check(associated(v) .and. all(shape(v) == [0, 4]), "an empty View")
  call larder_release(shared)
  shared = make_shared_view(3, .false._c_bool)
  call larder_associate(v, shared, stat=status, errmsg=message)
  call check_refused(larder_usage_error, "not contiguous in Fortran's order")

  call larder_open(store, "dir:" // folder)
  call larder_checkpoint(store, "both", 1, [larder_field("u", u), larder_field("mask", mask)])
  call larder_close(store)
  call check(logical(double_checkpoint("dir:" // folder // c_null_char)), "C++ reads a checkpoint")
  call larder_open(store, "dir:" // folder)
  call larder_restore(store, "both", [larder_field("u", u)])
  call check(all(u == 2 * numbered), "Fortran reads C++'s")
  call larder_close(store)
  call larder_free(u)

  call larder_finalize()
  call check(logical(kokkos_runs()), "Kokkos is left to the side that started it")
  call end_kokkos()
  call larder_release(shared, status)
  call check(status == 0, "a View that Kokkos's end let go may still be released")
end subroutine
