! A Fortran time loop for the heat equation, whose Laplacian is a Kokkos kernel. The arrays of both
! languages are in one pool and one report. Run it again with more steps, and it restarts from its
! last checkpoint.
!
! usage: larder_heat FOLDER [STEPS]
program heat
  use, intrinsic :: iso_fortran_env
  use larder
  implicit none

  interface
    type(larder_array) function laplacian_of(u) bind(c)
      import
      type(larder_array), intent(in) :: u
    end function
  end interface

  integer, parameter :: nx = 64, ny = 48
  real(real64), parameter :: rate = 0.2_real64, pi = acos(-1.0_real64)
  real(real64), pointer :: u(:, :) => null(), laplacian(:, :) => null()
  real(real64) :: wave(nx, ny), decay
  type(larder_array) :: shared
  type(larder_store) :: store
  character(4096) :: folder, word
  integer :: steps, step, done, i, j, status
  logical :: found

  call get_command_argument(1, folder)
  call get_command_argument(2, word)
  if (word == "") word = "100"
  read (word, *, iostat=status) steps
  if (folder == "" .or. status /= 0) stop "usage: larder_heat FOLDER [STEPS]"

  call larder_initialize()
  call larder_open(store, "dir:" // folder)
  ! Unified memory, since both the host and the kernel use it.
  call larder_allocate(u, "fortran/u", [nx + 2, ny + 2], lower=[0, 0], place=larder_unified)
  wave = reshape([((sin(pi * i / (nx + 1)) * sin(pi * j / (ny + 1)), i=1, nx), j=1, ny)], [nx, ny])
  u = 0
  u(1:nx, 1:ny) = wave

  done = 0
  call larder_restore(store, "heat", [larder_field("u", u)], done, found)
  if (found) print "(a, i0)", "restarting after step ", done

  do step = done + 1, steps
    shared = laplacian_of(larder_describe(u, larder_unified))
    call larder_associate(laplacian, shared)
    u(1:nx, 1:ny) = u(1:nx, 1:ny) + rate * laplacian
    call larder_release(shared)
    if (mod(step, 10) == 0) call larder_checkpoint(store, "heat", step, [larder_field("u", u)])
  end do

  ! The wave keeps its shape, and each step takes the same share of it.
  decay = 1 - rate * (4 - 2 * cos(pi / (nx + 1)) - 2 * cos(pi / (ny + 1)))
  if (maxval(abs(u(1:nx, 1:ny) - wave * decay**max(steps, done))) > 1e-10_real64) error stop "wrong"
  print "(a, i0, a)", "after ", max(steps, done), " steps it matches the exact solution"

  call larder_report()
  call larder_free(u)
  call larder_close(store)
  call larder_finalize()
end program
