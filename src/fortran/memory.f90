!> What allocating needs that is the same for every type.
module larder_memory
  use, intrinsic :: iso_fortran_env
  use larder_bindings
  use larder_outcomes
  implicit none
  private
  public :: most_rank, takes_bounds, took_memory, gave_back, somewhere, larder_release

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

  logical function took_memory(address, label, code, rank, extents, lower, place, stat, errmsg)
    type(c_ptr), intent(out) :: address
    character(*), intent(in) :: label
    integer, intent(in) :: code, rank
    integer(int64), intent(in) :: extents(rank), lower(rank)
    integer, intent(in), optional :: place
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    address = c_null_ptr
    took_memory = all(lower <= huge(lower) - max(extents, 0_int64))
    if (.not. took_memory) then
      call refuse("an upper bound of '" // trim(label) // "' overflows", stat, errmsg)
      return
    end if
    took_memory = succeeded(c_allocate(label, len_trim(label, c_size_t), code, rank, extents, &
                                       or_else(place, larder_host), address), stat, errmsg)
    address = somewhere(address)
  end function

  !> `address` is null for a pointer that is not associated.
  logical function gave_back(address, is_whole, stat, errmsg)
    type(c_ptr), intent(in) :: address
    logical, intent(in) :: is_whole
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    gave_back = .false.
    if (.not. c_associated(address)) then
      call refuse("double free, or a pointer that was never allocated: it is not associated", &
                  stat, errmsg)
    else if (c_associated(address, c_nowhere())) then
      gave_back = succeeded(larder_ok, stat, errmsg)
    else if (.not. is_whole) then
      call refuse("cannot free a section of an array; give the pointer that larder_allocate set", &
                  stat, errmsg)
    else
      gave_back = succeeded(c_free(address), stat, errmsg)
    end if
  end function

  subroutine larder_release(array, stat, errmsg)
    type(larder_array), intent(inout) :: array
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_release(array), stat, errmsg)
  end subroutine
end module
