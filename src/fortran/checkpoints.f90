!> Saving and restoring Fortran's arrays, scalars and paged arrays.
module larder_checkpoints
  use, intrinsic :: iso_fortran_env
  use larder_bindings
  use larder_outcomes
  use larder_stores
  implicit none
  private
  public :: larder_checkpoint_field, larder_pending, larder_field, field_in_memory
  public :: larder_checkpoint, larder_wait, larder_restore, larder_checkpoint_steps

  integer, parameter :: longest_name = 255

  ! Nothing in it is allocatable, since gfortran leaks that from an array constructor.
  type :: larder_checkpoint_field
    private
    character(longest_name + 1, c_char) :: name = c_null_char
    logical :: is_paged = .false.
    type(larder_array) :: array
    type(c_ptr) :: paged = c_null_ptr
  end type

  type :: larder_pending
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  interface larder_field
    module procedure paged_field
  end interface

contains

  type(larder_checkpoint_field) function field_in_memory(name, array) result(field)
    character(*), intent(in) :: name
    type(larder_array), intent(in) :: array
    field%name = trim(name) // c_null_char
    field%array = array
  end function

  type(larder_checkpoint_field) function paged_field(name, paged) result(field)
    character(*), intent(in) :: name
    type(larder_paged), intent(in) :: paged
    field%name = trim(name) // c_null_char
    field%is_paged = .true.
    field%paged = handle_of(paged)
  end function

  !> `described` points into `fields`.
  logical function described_to_c(fields, described, stat, errmsg)
    type(larder_checkpoint_field), intent(in), target :: fields(:)
    type(c_field), intent(out) :: described(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: i, length
    described_to_c = .false.
    do i = 1, size(fields)
      length = index(fields(i)%name, c_null_char) - 1
      if (length < 0) then
        call refuse("the name of the field '" // fields(i)%name(:20) // &
                    "...' has over 255 characters", stat, errmsg)
        return
      else if (fields(i)%is_paged .and. .not. c_associated(fields(i)%paged)) then
        call refuse("the field '" // fields(i)%name(:length) // &
                    "' is a paged array that is not open", stat, errmsg)
        return
      end if
      described(i)%name = c_loc(fields(i)%name)
      described(i)%array = fields(i)%array
      described(i)%paged = fields(i)%paged
    end do
    described_to_c = .true.
  end function

  subroutine larder_checkpoint(store, name, step, fields, keep, pending, stat, errmsg)
    type(larder_store), intent(in) :: store
    character(*), intent(in) :: name
    class(*), intent(in) :: step
    type(larder_checkpoint_field), intent(in), target :: fields(:)
    integer, intent(in), optional :: keep
    type(larder_pending), intent(inout), optional :: pending
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_field) :: described(size(fields))
    integer(int64) :: number
    integer(c_size_t) :: count, kept
    if (.not. is_integer(step, "step", number, stat, errmsg)) return
    if (.not. described_to_c(fields, described, stat, errmsg)) return
    count = size(fields)
    kept = max(or_else(keep, 2), 0)
    if (.not. present(pending)) then
      call conclude(c_checkpoint(handle_of(store), trim(name) // c_null_char, number, described, &
                                 count, kept), stat, errmsg)
    else if (waited(pending, stat, errmsg)) then
      call conclude(c_checkpoint(handle_of(store), trim(name) // c_null_char, number, described, &
                                 count, kept, pending%handle), stat, errmsg)
    end if
  end subroutine

  logical function waited(pending, stat, errmsg)
    type(larder_pending), intent(inout) :: pending
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    waited = succeeded(c_wait(pending%handle), stat, errmsg)
    pending%handle = c_null_ptr
  end function

  subroutine larder_wait(pending, stat, errmsg)
    type(larder_pending), intent(inout) :: pending
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (waited(pending, stat, errmsg)) return
  end subroutine

  subroutine larder_restore(store, name, fields, step, found, at, stat, errmsg)
    type(larder_store), intent(in) :: store
    character(*), intent(in) :: name
    ! No intent: with IN, gfortran may assume that what the fields point to stays as it is.
    type(larder_checkpoint_field), target :: fields(:)
    class(*), intent(inout), optional :: step
    logical, intent(out), optional :: found
    class(*), intent(in), optional :: at
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_field) :: described(size(fields))
    integer(int64), target :: wanted, restored
    integer(c_int), target :: was_found
    type(c_ptr) :: wanted_at, found_at
    restored = 0
    was_found = 1
    wanted_at = c_null_ptr
    found_at = c_null_ptr
    if (present(found)) then
      found = .false.
      found_at = c_loc(was_found)
    end if
    if (present(step)) then
      if (.not. is_integer(step, "step", restored, stat, errmsg)) return
    end if
    if (present(at)) then
      if (.not. is_integer(at, "at", wanted, stat, errmsg)) return
      wanted_at = c_loc(wanted)
    end if
    if (.not. described_to_c(fields, described, stat, errmsg)) return
    if (.not. succeeded(c_restore(handle_of(store), trim(name) // c_null_char, described, &
                                  size(fields, kind=c_size_t), wanted_at, restored, found_at), &
                        stat, errmsg)) return
    if (present(found)) found = was_found /= 0
    if (.not. present(step)) return
    select type (step)
    type is (integer(int64))
      step = restored
    type is (integer(int32))
      if (restored > huge(step) .or. restored < -huge(step)) then
        call refuse("the fields are restored, but their step, " // trim(numbers([restored])) // &
                    ", needs a variable of 64 bits", stat, errmsg)
      else
        step = int(restored, int32)
      end if
    end select
  end subroutine

  subroutine larder_checkpoint_steps(store, name, steps, stat, errmsg)
    type(larder_store), intent(in) :: store
    character(*), intent(in) :: name
    integer(int64), allocatable, intent(out) :: steps(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: count
    allocate(steps(0))
    ! Another process may write one between the count and the list.
    do while (succeeded(c_checkpoint_steps(handle_of(store), trim(name) // c_null_char, steps, &
                                           size(steps, kind=c_size_t), count), stat, errmsg))
      if (count == size(steps, kind=c_size_t)) return
      deallocate(steps)
      allocate(steps(count))
    end do
  end subroutine
end module
