!> Starting and stopping, shelves, budgets and reports.
module larder_ledger
  use, intrinsic :: iso_fortran_env
  use larder_bindings
  use larder_outcomes
  implicit none
  private
  public :: larder_initialize, larder_finalize, larder_fence, larder_trim
  public :: larder_push_shelf, larder_pop_shelf, larder_live, larder_peak, larder_count
  public :: larder_set_budget, larder_budget, larder_unlimited, larder_report, larder_save_report

  integer(int64), parameter :: larder_unlimited = huge(0_int64)

contains

  subroutine larder_initialize(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_initialize(), stat, errmsg)
  end subroutine

  subroutine larder_finalize(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_finalize(), stat, errmsg)
  end subroutine

  subroutine larder_fence(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_fence(), stat, errmsg)
  end subroutine

  subroutine larder_trim(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_trim(c_null_ptr), stat, errmsg)
  end subroutine

  subroutine larder_push_shelf(path, stat, errmsg)
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_push_shelf(trim(path) // c_null_char), stat, errmsg)
  end subroutine

  subroutine larder_pop_shelf(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_pop_shelf(), stat, errmsg)
  end subroutine

  type(c_usage) function usage_of(path, place) result(usage)
    character(*), intent(in) :: path
    integer, intent(in), optional :: place
    call conclude(c_shelf_usage(trim(path) // c_null_char, or_else(place, larder_host), usage))
  end function

  integer(int64) function larder_live(path, place)
    character(*), intent(in) :: path
    integer, intent(in), optional :: place
    type(c_usage) :: usage
    usage = usage_of(path, place)
    larder_live = usage%live
  end function

  integer(int64) function larder_peak(path, place)
    character(*), intent(in) :: path
    integer, intent(in), optional :: place
    type(c_usage) :: usage
    usage = usage_of(path, place)
    larder_peak = usage%peak
  end function

  integer(int64) function larder_count(path, place)
    character(*), intent(in) :: path
    integer, intent(in), optional :: place
    type(c_usage) :: usage
    usage = usage_of(path, place)
    larder_count = usage%count
  end function

  ! C's largest size is -1 here, where there are no unsigned integers.
  integer(int64) function larder_budget(path, place)
    character(*), intent(in) :: path
    integer, intent(in), optional :: place
    type(c_usage) :: usage
    usage = usage_of(path, place)
    larder_budget = merge(larder_unlimited, usage%budget, usage%budget < 0)
  end function

  subroutine larder_set_budget(path, place, bytes, stat, errmsg)
    character(*), intent(in) :: path
    integer, intent(in) :: place
    class(*), intent(in) :: bytes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: most
    if (.not. is_integer(bytes, "bytes", most, stat, errmsg)) return
    if (most < 0) then
      call refuse("the budget of '" // trim(path) // "' is " // trim(numbers([most])) // &
                  " bytes; look for an overflow, or give larder_unlimited", stat, errmsg)
      return
    end if
    if (most == larder_unlimited) most = -1
    call conclude(c_set_budget(trim(path) // c_null_char, place, most), stat, errmsg)
  end subroutine

  !> Through a Fortran unit, so that it keeps its place among the program's own output.
  subroutine larder_report(unit, format, stat, errmsg)
    integer, intent(in), optional :: unit, format
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: text
    character(256) :: problem
    type(c_ptr) :: address
    integer :: first, length, status
    if (.not. succeeded(c_report(or_else(format, larder_text), address), stat, errmsg)) return
    call text_at(address, text)
    first = 1
    do while (first <= len(text))
      length = index(text(first:), new_line(text)) - 1
      if (length < 0) length = len(text) - first + 1
      write (or_else(unit, output_unit), "(a)", iostat=status, iomsg=problem) &
        text(first:first + length - 1)
      if (status /= 0) then
        call refuse("cannot write the report: " // trim(problem), stat, errmsg)
        return
      end if
      first = first + length + 1
    end do
  end subroutine

  subroutine larder_save_report(path, stat, errmsg)
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_save_report(trim(path) // c_null_char), stat, errmsg)
  end subroutine
end module
