! Allocating and freeing, pairs of a host and a device array, and fields.

#define AXES 1
#define ALLOCATE_RANKED allocate_1d
#define FREE_RANKED free_1d
#define COLONS :
#define FROM_LOWER lower(1):
#include "ranked.inc"

#define AXES 2
#define ALLOCATE_RANKED allocate_2d
#define FREE_RANKED free_2d
#define COLONS :, :
#define FROM_LOWER lower(1):, lower(2):
#include "ranked.inc"

#define AXES 3
#define ALLOCATE_RANKED allocate_3d
#define FREE_RANKED free_3d
#define COLONS :, :, :
#define FROM_LOWER lower(1):, lower(2):, lower(3):
#include "ranked.inc"

#define AXES 4
#define ALLOCATE_RANKED allocate_4d
#define FREE_RANKED free_4d
#define COLONS :, :, :, :
#define FROM_LOWER lower(1):, lower(2):, lower(3):, lower(4):
#include "ranked.inc"

#define AXES 5
#define ALLOCATE_RANKED allocate_5d
#define FREE_RANKED free_5d
#define COLONS :, :, :, :, :
#define FROM_LOWER lower(1):, lower(2):, lower(3):, lower(4):, lower(5):
#include "ranked.inc"

#define AXES 6
#define ALLOCATE_RANKED allocate_6d
#define FREE_RANKED free_6d
#define COLONS :, :, :, :, :, :
#define FROM_LOWER lower(1):, lower(2):, lower(3):, lower(4):, lower(5):, lower(6):
#include "ranked.inc"

#define AXES 7
#define ALLOCATE_RANKED allocate_7d
#define FREE_RANKED free_7d
#define COLONS :, :, :, :, :, :, :
#define FROM_LOWER lower(1):, lower(2):, lower(3):, lower(4):, lower(5):, lower(6):, lower(7):
#include "ranked.inc"

  subroutine allocate_64(array, label, extents, lower, place, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: array(..)
    character(*), intent(in) :: label
    integer(int64), intent(in) :: extents(:)
    integer(int64), intent(in), optional :: lower(:)
    integer, intent(in), optional :: place
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: sizes(most_rank), corner(most_rank)
    type(c_ptr) :: address
    address = memory_for_64(label, CODE, rank(array), extents, lower, place, stat, errmsg)
    if (.not. c_associated(address)) return
    sizes(:size(extents)) = extents
    corner = 1
    if (present(lower)) corner(:size(lower)) = lower
    call point(array, address, sizes, corner)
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
