!> What fortran.cpp times. Each array set is given its memory by Larder or by ALLOCATE.
module fortran_work
  use, intrinsic :: iso_c_binding
  use larder
#ifdef LARDER_HAS_YAKL
  use gator_mod, only: gator_allocate, gator_deallocate
#endif
  implicit none
  private

  integer, parameter :: pooled = 0, plain = 1, fresh = 2

  type :: pointers
    real(c_double), pointer :: u(:, :, :) => null(), v(:, :, :) => null()
  end type

  integer :: n(3)
  type(pointers) :: sets(pooled:fresh)
  real(c_double), allocatable :: kept_a(:, :, :), kept_b(:, :, :), kept_c(:, :, :)
  real(c_double), allocatable :: own_u(:, :, :), own_v(:, :, :)
  real(c_double), pointer, contiguous :: dense_u(:, :, :) => null(), dense_v(:, :, :) => null()

contains

  subroutine open_arrays(nx, ny, nz) bind(c, name="bench_open_arrays")
    integer(c_int), value :: nx, ny, nz
    integer :: who
    n = [nx, ny, nz]
    call larder_allocate(sets(pooled)%u, "bench/u", n)
    call larder_allocate(sets(pooled)%v, "bench/v", n)
    call larder_allocate(dense_u, "bench/u", n)
    call larder_allocate(dense_v, "bench/v", n)
    do who = plain, fresh
      allocate(sets(who)%u(nx, ny, nz), sets(who)%v(nx, ny, nz))
    end do
    allocate(kept_a(nx, ny, nz), kept_b(nx, ny, nz), kept_c(nx, ny, nz))
    allocate(own_u(nx, ny, nz), own_v(nx, ny, nz))
    do who = pooled, fresh
      sets(who)%u = 0
      sets(who)%v = 1
    end do
    dense_u = 0
    dense_v = 1
    own_u = 0
    own_v = 1
  end subroutine

  subroutine close_arrays() bind(c, name="bench_close_arrays")
    integer :: who
    call larder_free(sets(pooled)%u)
    call larder_free(sets(pooled)%v)
    call larder_free(dense_u)
    call larder_free(dense_v)
    do who = plain, fresh
      deallocate(sets(who)%u, sets(who)%v)
    end do
    deallocate(kept_a, kept_b, kept_c, own_u, own_v)
  end subroutine

  !> Every step and every sweep adds exactly a half to each element of its `u`.
  logical(c_bool) function is_after(who, steps) bind(c, name="bench_is_after")
    integer(c_int), value :: who, steps
    is_after = all(sets(who)%u == 0.5_c_double * steps)
  end function

  logical(c_bool) function dense_is_after(steps) bind(c, name="bench_dense_is_after")
    integer(c_int), value :: steps
    dense_is_after = all(dense_u == 0.5_c_double * steps .and. own_u == dense_u)
  end function

  subroutine kernels(u, a, b, c)
    real(c_double), intent(inout) :: u(product(n))
    real(c_double), dimension(product(n)), intent(out) :: a, b, c
    a = 0.5_c_double * u + 1
    b = a - u
    c = a + b
    u = u + 0.25_c_double * c
  end subroutine

  subroutine step(who) bind(c, name="bench_step")
    integer(c_int), value :: who
    real(c_double), pointer, contiguous :: a(:, :, :), b(:, :, :), c(:, :, :)
    select case (who)
    case (pooled)
      nullify(a, b, c)
      call larder_allocate(a, "bench/a", n)
      call larder_allocate(b, "bench/b", n)
      call larder_allocate(c, "bench/c", n)
      call kernels(sets(who)%u, a, b, c)
      call larder_free(c)
      call larder_free(b)
      call larder_free(a)
    case (plain)
      call kernels(sets(who)%u, kept_a, kept_b, kept_c)
    case (fresh)
      allocate(a(n(1), n(2), n(3)), b(n(1), n(2), n(3)), c(n(1), n(2), n(3)))
      call kernels(sets(who)%u, a, b, c)
      deallocate(a, b, c)
    end select
  end subroutine

#define SWEEP(u, v) u(i, j, k) = u(i, j, k) + 0.5_c_double * v(i, j, k)

  subroutine sweep(who) bind(c, name="bench_sweep")
    integer(c_int), value :: who
    integer :: i, j, k
    do k = 1, n(3); do j = 1, n(2); do i = 1, n(1)
      SWEEP(sets(who)%u, sets(who)%v)
    end do; end do; end do
  end subroutine

  subroutine sweep_contiguous() bind(c, name="bench_sweep_contiguous")
    integer :: i, j, k
    do k = 1, n(3); do j = 1, n(2); do i = 1, n(1)
      SWEEP(dense_u, dense_v)
    end do; end do; end do
  end subroutine

  subroutine sweep_allocatable() bind(c, name="bench_sweep_allocatable")
    integer :: i, j, k
    do k = 1, n(3); do j = 1, n(2); do i = 1, n(1)
      SWEEP(own_u, own_v)
    end do; end do; end do
  end subroutine

  subroutine sweep_of(u, v)
    real(c_double), intent(inout) :: u(n(1), n(2), n(3))
    real(c_double), intent(in) :: v(n(1), n(2), n(3))
    integer :: i, j, k
    do k = 1, n(3); do j = 1, n(2); do i = 1, n(1)
      SWEEP(u, v)
    end do; end do; end do
  end subroutine

  subroutine pass_contiguous() bind(c, name="bench_pass_contiguous")
    call sweep_of(dense_u, dense_v)
  end subroutine

  subroutine pass_allocatable() bind(c, name="bench_pass_allocatable")
    call sweep_of(own_u, own_v)
  end subroutine

  !> These two return the elements that they were given.
  integer(c_int64_t) function churn(nx, times) bind(c, name="bench_churn")
    integer(c_int), value :: nx, times
    real(c_double), pointer :: u(:, :, :)
    integer :: time
    nullify(u)
    churn = 0
    do time = 1, times
      call larder_allocate(u, "bench/block", [nx, 4, 4], place=larder_device)
      churn = churn + size(u)
      call larder_free(u)
    end do
  end function

#ifdef LARDER_HAS_YAKL
  integer(c_int64_t) function churn_yakl(nx, times) bind(c, name="bench_churn_yakl")
    integer(c_int), value :: nx, times
    real(c_double), pointer :: u(:, :, :)
    integer :: time
    nullify(u)
    churn_yakl = 0
    do time = 1, times
      call gator_allocate(u, [nx, 4, 4])
      churn_yakl = churn_yakl + size(u)
      call gator_deallocate(u)
    end do
  end function
#endif
end module
