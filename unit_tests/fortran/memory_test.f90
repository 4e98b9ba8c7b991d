!> Allocating, shelves and budgets, pairs and fields.
subroutine test_memory(folder)
  use, intrinsic :: iso_fortran_env
  use checks
  use larder
  implicit none
  character(*), intent(in) :: folder
  real(real64), pointer :: u(:, :, :) => null(), v(:, :, :) => null(), line(:) => null()

  call places_and_bounds()
  call empty_arrays()
  call bad_sizes()
  call bad_frees()
  call budgets()
  call scopes_and_reports()
  call pairs()
  call fields()
  call check(larder_count("") + larder_count("", larder_device) == 0, "nothing is left")

contains

  subroutine places_and_bounds()
    integer, parameter :: places(4) = [larder_host, larder_device, larder_unified, larder_pinned]
    real(real64), pointer, contiguous :: dense(:, :) => null()
    integer :: i, j, table(2, 3)
    character(40) :: padded
    padded = "solver/u"
    do i = 1, 4
      message = "untouched"
      call larder_allocate(u, padded, [11, 13, 17], [0, -2, 1], places(i), status, message)
      call check(status == 0 .and. message == "untouched", "success leaves errmsg alone")
      call check(all(lbound(u) == [0, -2, 1] .and. ubound(u) == [10, 10, 17]), "bounds")
      call check(all([(larder_live("solver  ", places(j)), j=1, 4)] == &
                     merge(11 * 13 * 17 * 8, 0, places == places(i))), "live in its place alone")
      call larder_free(u)
      call check(larder_peak("solver", places(i)) == 11 * 13 * 17 * 8, "peak")
    end do
    call larder_allocate(line, "wide", [4_int64], lower=[2_int64**40])
    call check(ubound(line, 1, int64) == 2_int64**40 + 3, "bounds of 64 bits")
    call larder_free(line)
    call larder_allocate(line, "wide", [4], lower=[-2_int64**40])
    call check(lbound(line, 1, int64) == -2_int64**40, "only lower has 64 bits")
    call larder_free(line)
    call larder_allocate(dense, "wide", [4_int64, 2_int64], lower=[-1, 0])
    call check(all(ubound(dense) == [2, 1]), "only the extents have 64 bits")
    call larder_free(dense)
    table = reshape([2, -1, 3, -2, 4, -3], [2, 3])
    call larder_allocate(u, "", table(1, :), table(2, :))
    call check(all(shape(u) == [2, 3, 4] .and. lbound(u) == [-1, -2, -3]), "strided arguments")
    call larder_free(u)
  end subroutine

  subroutine empty_arrays()
    call larder_allocate(u, "empty/u", [3, 0, 5], lower=[0, 0, -1])
    call larder_allocate(v, "empty/v", [0, 0, 0])
    call check(associated(u) .and. all(shape(u) == [3, 0, 5]) .and. size(v) == 0, "empty")
    call check(lbound(u, 3) == -1 .and. larder_live("empty") == 0, "empty, with bounds")
    u = 1
    call larder_free(u, status)
    call check(status == 0 .and. .not. associated(u), "an empty array is freed")
    call larder_free(v)
    call larder_free(v, status, message)
    call check_refused(larder_usage_error, "double free")
  end subroutine

  subroutine bad_sizes()
    real(real64), pointer :: scalar => null()
    call larder_allocate(u, "kept/u", [2, 2, 2])
    u = 7
    call larder_allocate(u, "bad/u", [2, -3, 4], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "'bad/u' has the negative extent -3")
    call larder_allocate(u, "bad/u", [huge(0), huge(0), huge(0)], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "the size of 'bad/u' overflows")
    call larder_allocate(u, "bad/u", 2_int64**[32, 32, 0], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "overflows")
    call larder_allocate(line, "bad/u", [5_int64], [huge(0_int64) - 1], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "an upper bound of 'bad/u' overflows")
    call larder_allocate(u, "bad/u", [2, 2], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "has rank 3, but the number of extents is 2")
    call larder_allocate(u, "bad/u", [2, 2, 2], lower=[0], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "the number of lower bounds is 1")
    call larder_allocate(scalar, "bad/u", [integer(int64) ::], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "has rank 0")
    call larder_allocate(u, "bad/u", [2, 2, 2], place=9, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "9 is not a place")
    call larder_allocate(u, "bad/u", [2, -3, 4], stat=status, errmsg=message(:10))
    call check(message == "'bad/u' ha", "a short errmsg is cut")
    call check(all(u == 7) .and. larder_peak("bad") == 0, "a failure changes nothing")
    call larder_free(u)
  end subroutine

  subroutine bad_frees()
    real(real64), target, save :: own(2, 2, 2)
    call larder_allocate(u, "freed/u", [4, 4, 4])
    v => u(::2, :, :)
    call larder_free(v, status, message)
    call check_refused(larder_usage_error, "cannot free a section")
    v => u(:, :, 2:)
    call larder_free(v, status, message)
    call check_refused(larder_usage_error, "foreign pointer")
    v => own
    call larder_free(v, status, message)
    call check_refused(larder_usage_error, "foreign pointer")
    call check(associated(v, own) .and. larder_live("freed") == 512, "a failure frees nothing")
    v => u
    call larder_free(u)
    call larder_free(v, status, message)
    call check_refused(larder_usage_error, "double free")
    call larder_free(u, status, message)
    call check_refused(larder_usage_error, "double free")
  end subroutine

  subroutine budgets()
    call check(larder_budget("tight") == larder_unlimited, "no budget at first")
    call larder_set_budget("tight ", larder_host, 1000)
    call larder_allocate(line, "tight/a", [125])
    call larder_allocate(u, "tight/b   ", [1, 1, 1], stat=status, errmsg=message)
    call check(index(message, "budget") > 0, "the ledger's message names the budget")
    call check_refused(larder_out_of_memory, "'tight/b'")
    call larder_set_budget("tight", larder_host, -5, status, message)
    call check_refused(larder_usage_error, "is -5 bytes")
    call larder_set_budget("tight", larder_host, 1e9, status, message)
    call check_refused(larder_usage_error, "'bytes' must be an integer")
    call check(larder_budget("tight", larder_host) == 1000, "the budget stays")
    call larder_set_budget("tight", larder_host, larder_unlimited)
    call larder_allocate(u, "tight/b", [1, 1, 1])
    call check(larder_count("tight") == 2, "the budget is lifted")
    call larder_free(u)
    call larder_free(line)
    call larder_trim()
  end subroutine

  subroutine scopes_and_reports()
    integer :: unit
    call larder_push_shelf("scf  ")
    call larder_push_shelf("density")
    call larder_allocate(line, "rho   ", [100])
    call larder_pop_shelf()
    call larder_allocate(u, "psi", [1, 2, 3])
    call larder_pop_shelf()
    call check(larder_live("scf/density") == 800 .and. larder_live("scf") == 848, "scopes nest")
    call larder_pop_shelf(status, message)
    call check_refused(larder_usage_error, "matches no larder_push_shelf")

    call larder_save_report(folder // "/report.json  ")
    open (newunit=unit, file=folder // "/report.txt")
    call larder_report(unit)
    call larder_report(unit, format=7, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "7 is not a format")
    close (unit)
    call larder_free(u)
    call larder_free(line)
  end subroutine

  subroutine pairs()
    real(real64), allocatable, target :: host(:, :, :)
    real(real64) :: before(0:3, -1:1, 2), back(0:3, -1:1, 2)
    call random_number(before)
    allocate(host, source=before)
    call larder_map(u, host, "pair/g")
    call check(all(lbound(u) == [0, -1, 1]), "the device side has the host's bounds")
    call check(larder_live("pair", larder_device) == 192, "the device side is on the shelf")
    host = 0
    call larder_to_host(host, u)
    call check(all(host == before), "mapping copies, into memory of its own")
    call larder_to_device(u, before(3:0:-1, :, :))
    call larder_to_host(back, u)
    call check(all(back == before(3:0:-1, :, :)), "a reversed section goes to the device")
    call larder_to_host(back(:, :, 1), u, status, message)
    call check_refused(larder_usage_error, "float64 of shape (4 x 3 x 2) to float64 of shape (4 x 3)")
    call larder_free(u)
    call larder_to_device(u, host, status, message)
    call check_refused(larder_usage_error, "is not allocated")
    deallocate(host)
    call larder_map(u, host, "pair/g", status, message)
    call check_refused(larder_usage_error, "'pair/g' is not allocated")
  end subroutine

  ! Pencils along y, four to a group, the last group padded.
  subroutine fields()
    integer, parameter :: nx = 3, ny = 7, nz = 5
    type(larder_field_pool) :: pool
    integer :: i, k, pencil
    logical :: agrees
    call larder_get_field(u, pool, "w", 1, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "never created")
    call larder_create(pool, "flow", reshape([4, ny, 4, nx, ny, nz], [3, 2]))
    call larder_get_field(u, pool, "w", 3, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "'flow' has directions 1 to 2, not 3")
    call larder_get_field(u, pool, "w", 1)
    call check(larder_live("flow", larder_device) == 4 * ny * 4 * 8, "a field is on the device")
    call larder_free(u)
    call larder_get_field(u, pool, "w", 1, larder_pinned)
    call larder_get_field(v, pool, "grid", 2, larder_pinned)
    call random_number(v)
    u = -1
    call larder_reorder(pool, u, 1, v, 2)
    agrees = all(u(4, :, 4) == -1)
    do k = 1, nz
      do i = 1, nx
        pencil = i - 1 + nx * (k - 1)
        agrees = agrees .and. all(u(mod(pencil, 4) + 1, :, pencil / 4 + 1) == v(i, :, k))
      end do
    end do
    call check(agrees, "reordered into pencils")
    call larder_reorder(pool, u, 2, v, 2, status, message)
    call check_refused(larder_usage_error, "(4, 7, 4) is not of direction 2 of 'flow'")
    call larder_free(u)
    call larder_free(v)
  end subroutine
end subroutine
