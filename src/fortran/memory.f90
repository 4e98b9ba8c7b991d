!> What allocating needs that is the same for every type.
module larder_memory
  use, intrinsic :: iso_fortran_env
  use larder_bindings
  use larder_outcomes
  implicit none
  private
  public :: most_rank, takes_bounds, refuse_bounds, memory_for_64, refuse_unassociated
  public :: somewhere, larder_release

  integer, parameter :: most_rank = 7

contains

  !> Whether a pointer of this rank can have so many extents and lower bounds.
  logical function takes_bounds(label, rank, extents, lowers, stat, errmsg)
    character(*), intent(in) :: label
    integer, intent(in) :: rank, extents, lowers
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    takes_bounds = rank >= 1 .and. rank <= most_rank .and. extents == rank .and. lowers == rank
    if (.not. takes_bounds) call refuse_bounds(label, rank, extents, lowers, stat, errmsg)
  end function

  subroutine refuse_bounds(label, rank, extents, lowers, stat, errmsg)
    character(*), intent(in) :: label
    integer, intent(in) :: rank, extents, lowers
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: opening
    opening = "the pointer for '" // trim(label) // "' has rank " // trim(numbers([int(rank, int64)]))
    if (rank < 1 .or. rank > most_rank) then
      call refuse(opening // "; give one of rank 1 to 7", stat, errmsg)
    else if (extents /= rank) then
      call refuse(opening // ", but the number of extents is " // &
                  trim(numbers([int(extents, int64)])), stat, errmsg)
    else
      call refuse(opening // ", but the number of lower bounds is " // &
                  trim(numbers([int(lowers, int64)])), stat, errmsg)
    end if
  end subroutine

  !> An address for a pointer, which is associated even if it has no elements.
  type(c_ptr) function somewhere(address)
    type(c_ptr), intent(in) :: address
    somewhere = address
    if (.not. c_associated(address)) somewhere = c_nowhere()
  end function

  !> Null after a failure.
  type(c_ptr) function memory_for_64(label, code, rank, extents, lower, place, stat, errmsg) &
      result(address)
    character(*), intent(in) :: label
    integer, intent(in) :: code, rank
    integer(int64), intent(in) :: extents(:)
    integer(int64), intent(in), optional :: lower(:)
    integer, intent(in), optional :: place
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: lowers
    address = c_null_ptr
    lowers = rank
    if (present(lower)) lowers = size(lower)
    if (.not. takes_bounds(label, rank, size(extents), lowers, stat, errmsg)) return
    if (present(lower)) then
      if (any(lower > huge(lower) - max(extents, 0_int64))) then
        call refuse("an upper bound of '" // trim(label) // "' overflows", stat, errmsg)
        return
      end if
    end if
    call conclude(c_allocate(label, len(label, c_size_t), code, rank, extents, &
                             or_else(place, larder_host), address), stat, errmsg)
  end function

  subroutine refuse_unassociated(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call refuse("double free, or a pointer that was never allocated: it is not associated", &
                stat, errmsg)
  end subroutine

  subroutine larder_release(array, stat, errmsg)
    type(larder_array), intent(inout) :: array
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_release(array), stat, errmsg)
  end subroutine
end module
