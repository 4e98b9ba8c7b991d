! Allocating and freeing, pairs of a host and a device array, and fields.

  subroutine allocate_32(array, label, extents, lower, place, stat, errmsg)
    integer(int32), intent(in) :: extents(:)
    integer(int32), intent(in), optional :: lower(:)
#include "allocate.inc"
  end subroutine

  subroutine allocate_64(array, label, extents, lower, place, stat, errmsg)
    integer(int64), intent(in) :: extents(:)
    integer(int64), intent(in), optional :: lower(:)
#include "allocate.inc"
  end subroutine

  subroutine allocate_32_64(array, label, extents, lower, place, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: array(..)
    character(*), intent(in) :: label
    integer(int32), intent(in) :: extents(:)
    integer(int64), intent(in) :: lower(:)
    integer, intent(in), optional :: place
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call allocate_64(array, label, int(extents, int64), lower, place, stat, errmsg)
  end subroutine

  subroutine allocate_64_32(array, label, extents, lower, place, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: array(..)
    character(*), intent(in) :: label
    integer(int64), intent(in) :: extents(:)
    integer(int32), intent(in) :: lower(:)
    integer, intent(in), optional :: place
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call allocate_64(array, label, extents, int(lower, int64), place, stat, errmsg)
  end subroutine

  subroutine free_array(array, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: array(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    logical :: is_whole
    address = c_null_ptr
    is_whole = .true.
    if (associated(array)) then
      address = c_loc(array)
      is_whole = is_contiguous(array) .and. rank(array) > 0
    end if
    if (gave_back(address, is_whole, stat, errmsg)) call forget(array)
  end subroutine

  subroutine map(device, host, label, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: device(..)
    ELEMENT, pointer, intent(in) :: host(..)
    character(*), intent(in) :: label
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(larder_array) :: from, to
    integer(int64) :: lower(most_rank)
    integer :: axis
    if (.not. takes_bounds(label, rank(device), rank(host), rank(host), stat, errmsg)) return
    from = describe(host)
    if (.not. succeeded(c_map(trim(label) // c_null_char, from, fortran_order, to), &
                        stat, errmsg)) return
    do axis = 1, rank(host)
      lower(axis) = lbound(host, axis, int64)
    end do
    call point(device, somewhere(to%data), to%shape, lower)
  end subroutine

  subroutine to_device(device, host, stat, errmsg)
    ELEMENT, pointer, intent(in) :: device(..)
    ELEMENT, intent(in), target :: host(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_copy(describe(device, larder_device), describe(host)), stat, errmsg)
  end subroutine

  subroutine to_host(host, device, stat, errmsg)
    ELEMENT, intent(inout), target :: host(..)
    ELEMENT, pointer, intent(in) :: device(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_copy(describe(host), describe(device, larder_device)), stat, errmsg)
  end subroutine

  subroutine get_field(array, pool, label, direction, place, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: array(:, :, :)
    type(larder_field_pool), intent(in) :: pool
    character(*), intent(in) :: label
    integer, intent(in) :: direction
    integer, intent(in), optional :: place
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: shelf
    integer(int64) :: extents(3)
    if (.not. has_direction(pool, direction, extents, shelf, stat, errmsg)) return
    call allocate_64(array, shelf // "/" // label, extents, place=or_else(place, larder_device), &
                     stat=stat, errmsg=errmsg)
  end subroutine

  subroutine reorder(pool, to, to_direction, from, from_direction, stat, errmsg)
    type(larder_field_pool), intent(in) :: pool
    ELEMENT, pointer, intent(in) :: to(:, :, :), from(:, :, :)
    integer, intent(in) :: to_direction, from_direction
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call reorder_fields(pool, describe(to, larder_device), to_direction, &
                        describe(from, larder_device), from_direction, stat, errmsg)
  end subroutine
