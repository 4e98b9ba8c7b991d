!> A solver's fields, in one shape for each direction. Directions count from 1.
module larder_fields
  use, intrinsic :: iso_fortran_env
  use larder_bindings
  use larder_outcomes
  implicit none
  private
  public :: larder_field_pool, larder_create, has_direction, reorder_fields

  type :: larder_field_pool
    private
    character(:), allocatable :: name
    integer(int64), allocatable :: shapes(:, :)
  end type

  interface larder_create
    module procedure create_field_pool
  end interface

contains

  subroutine create_field_pool(pool, name, shapes, stat, errmsg)
    type(larder_field_pool), intent(inout) :: pool
    character(*), intent(in) :: name
    integer, intent(in) :: shapes(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (size(shapes, 1) /= 3 .or. size(shapes, 2) == 0 .or. any(shapes < 0)) then
      call refuse("the field pool '" // trim(name) // "' needs a column of three extents, none " // &
                  "negative, for each direction", stat, errmsg)
      return
    end if
    pool%name = trim(name)
    pool%shapes = shapes
    if (present(stat)) stat = larder_ok
  end subroutine

  !> If so, it gives the direction's extents, and the pool's shelf.
  logical function has_direction(pool, direction, extents, shelf, stat, errmsg)
    type(larder_field_pool), intent(in) :: pool
    integer, intent(in) :: direction
    integer(int64), intent(out) :: extents(3)
    character(:), allocatable, intent(out) :: shelf
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    has_direction = .false.
    extents = 0
    shelf = ""
    if (.not. allocated(pool%shapes)) then
      call refuse("this field pool was never created", stat, errmsg)
    else if (direction < 1 .or. direction > size(pool%shapes, 2)) then
      call refuse("the field pool '" // pool%name // "' has directions 1 to " // &
                  trim(numbers([size(pool%shapes, 2, int64)])) // ", not " // &
                  trim(numbers([int(direction, int64)])), stat, errmsg)
    else
      has_direction = .true.
      extents = pool%shapes(:, direction)
      shelf = pool%name
    end if
  end function

  ! C checks this too, but its message would count directions from 0.
  logical function is_of_direction(pool, field, direction, stat, errmsg)
    type(larder_field_pool), intent(in) :: pool
    type(larder_array), intent(in) :: field
    integer, intent(in) :: direction
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: shelf
    integer(int64) :: extents(3)
    is_of_direction = has_direction(pool, direction, extents, shelf, stat, errmsg)
    if (.not. is_of_direction) return
    is_of_direction = all(field%shape(:3) == extents)
    if (is_of_direction) return
    call refuse("a field of shape (" // trim(numbers(field%shape(:3))) // ") is not of direction " // &
                trim(numbers([int(direction, int64)])) // " of '" // shelf // "', which is (" // &
                trim(numbers(extents)) // ")", stat, errmsg)
  end function

  subroutine reorder_fields(pool, to, to_direction, from, from_direction, stat, errmsg)
    type(larder_field_pool), intent(in), target :: pool
    type(larder_array), intent(in) :: to, from
    integer, intent(in) :: to_direction, from_direction
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:, c_char), allocatable, target :: name
    type(c_field_pool) :: described
    if (.not. is_of_direction(pool, to, to_direction, stat, errmsg)) return
    if (.not. is_of_direction(pool, from, from_direction, stat, errmsg)) return
    name = pool%name // c_null_char
    described%name = c_loc(name)
    described%directions = size(pool%shapes, 2)
    described%shapes = c_loc(pool%shapes)
    call conclude(c_reorder(described, to, to_direction - 1, from, from_direction - 1), stat, errmsg)
  end subroutine
end module
