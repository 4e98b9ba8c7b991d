!> usage: larder_fortran_tests SUITE FOLDER
program main
  use checks
  use larder
  implicit none
  character(1000) :: suite, folder
  real, pointer :: u(:) => null(), v(:) => null()

  call get_command_argument(1, suite)
  call get_command_argument(2, folder)
  select case (suite)
  case ("lifetime")
    call test_lifetime()
  case ("interop")
    call test_interop(trim(folder))
  case default
    call larder_initialize()
    if (suite == "kinds") call test_kinds(trim(folder))
    if (suite == "memory") call test_memory(trim(folder))
    if (suite == "stores") call test_stores(trim(folder))
    if (suite == "budget_without_stat") then
      call larder_set_budget("tight", larder_host, 100)
      call larder_allocate(u, "tight/u", [1000], errmsg=message)
    end if
    if (suite == "free_without_stat") call larder_free(u)
    if (suite == "component") call test_component()
    call larder_finalize()
  end select
  call report_checks()

contains

  ! It is described rightly, or the program stops.
  subroutine test_component()
    use, intrinsic :: iso_c_binding
    type :: particle
      real :: x, y
    end type
    type(particle), target :: particles(1, 1)
    type(larder_array) :: described
    particles = particle(1, 2)
    described = larder_describe(particles%y)
    call check(c_associated(described%data, c_loc(particles(1, 1)%y)), "a component's address")
  end subroutine

  subroutine test_lifetime()
    type(larder_store) :: store
    call larder_allocate(u, "early", [0], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "call larder_initialize first")
    call larder_open(store, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "call larder_initialize first")
    call larder_finalize(status, message)
    call check_refused(larder_usage_error, "matches no larder_initialize")
    call check(larder_live("") == 0, "the ledger can be read at any time")

    call larder_initialize()
    call larder_initialize()
    call larder_finalize()
    call larder_allocate(u, "late", [10])
    call larder_open(store)
    call larder_finalize()

    call larder_allocate(v, "later", [10], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "Kokkos has been finalized")
    call larder_sync(store, status, message)
    call check_refused(larder_usage_error, "closed as Kokkos was finalized")
    call larder_initialize(status, message)
    call check_refused(larder_usage_error, "cannot start again")
    call larder_close(store)
    call larder_free(u)
    call check(larder_live("") == 0, "freeing may follow the end")
  end subroutine
end program
