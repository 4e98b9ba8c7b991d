! Paged arrays, and the fields of a checkpoint.

  subroutine create_32(paged, store, name, extents, fill, page_shape, stat, errmsg)
    type(larder_paged), intent(inout) :: paged
    type(larder_store), intent(in) :: store
    character(*), intent(in) :: name
    integer(int32), intent(in) :: extents(:)
    ELEMENT, intent(in), target :: fill
    integer, intent(in), optional :: page_shape(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call create_paged(paged, store, name, CODE, int(extents, int64), c_loc(fill), page_shape, &
                      stat, errmsg)
  end subroutine

  subroutine create_64(paged, store, name, extents, fill, page_shape, stat, errmsg)
    type(larder_paged), intent(inout) :: paged
    type(larder_store), intent(in) :: store
    character(*), intent(in) :: name
    integer(int64), intent(in) :: extents(:)
    ELEMENT, intent(in), target :: fill
    integer, intent(in), optional :: page_shape(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call create_paged(paged, store, name, CODE, extents, c_loc(fill), page_shape, &
                      stat, errmsg)
  end subroutine

  subroutine read_32(paged, values, first, last, stat, errmsg)
    type(larder_paged), intent(in) :: paged
    ELEMENT, intent(inout), target :: values(..)
    integer(int32), intent(in), optional :: first(:), last(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call move_section_32(.false., paged, describe(values), first, last, stat, errmsg)
  end subroutine

  subroutine read_64(paged, values, first, last, stat, errmsg)
    type(larder_paged), intent(in) :: paged
    ELEMENT, intent(inout), target :: values(..)
    integer(int64), intent(in) :: first(:)
    integer(int64), intent(in), optional :: last(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call move_section(.false., paged, describe(values), first, last, stat, errmsg)
  end subroutine

  subroutine write_32(paged, values, first, last, stat, errmsg)
    type(larder_paged), intent(in) :: paged
    ELEMENT, intent(in), target :: values(..)
    integer(int32), intent(in), optional :: first(:), last(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call move_section_32(.true., paged, describe(values), first, last, stat, errmsg)
  end subroutine

  subroutine write_64(paged, values, first, last, stat, errmsg)
    type(larder_paged), intent(in) :: paged
    ELEMENT, intent(in), target :: values(..)
    integer(int64), intent(in) :: first(:)
    integer(int64), intent(in), optional :: last(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call move_section(.true., paged, describe(values), first, last, stat, errmsg)
  end subroutine

  logical function next(walk, window, stat, errmsg)
    type(larder_walk), intent(inout) :: walk
    ELEMENT, pointer, intent(inout) :: window(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(larder_array) :: shown
    integer(int64) :: lower(most_axes)
    call forget(window)
    next = takes_bounds("a window", rank(window), rank(window), rank(window), stat, errmsg)
    if (next) next = next_window(walk, CODE, rank(window), shown, lower, stat, errmsg)
    if (next) call point(window, shown%data, shown%shape, lower)
  end function

  type(larder_checkpoint_field) function field(name, array, place)
    character(*), intent(in) :: name
    ELEMENT, pointer, intent(in) :: array(..)
    integer, intent(in), optional :: place
    field = field_in_memory(name, describe(array, place))
  end function
