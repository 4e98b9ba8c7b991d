! The usual larder_allocate, and larder_free, for the rank AXES. They are on the path of every
! temporary, so they avoid SELECT RANK, which copies descriptors, and call C themselves.

  subroutine ALLOCATE_RANKED(array, label, extents, lower, place, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: array(COLONS)
    character(*), intent(in) :: label
    integer(int32), intent(in) :: extents(:)
    integer(int32), intent(in), optional :: lower(:)
    integer, intent(in), optional :: place
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ELEMENT, pointer :: fresh(COLONS)
    type(c_ptr) :: address
    integer(int64) :: sizes(AXES)
    integer(c_int) :: lowers, chosen, status
    lowers = AXES
    if (present(lower)) lowers = size(lower)
    if (size(extents) /= AXES .or. lowers /= AXES) then
      call refuse_bounds(label, AXES, size(extents), lowers, stat, errmsg)
      return
    end if
    sizes = extents
    chosen = larder_host
    if (present(place)) chosen = place
    status = c_allocate(label, len(label, c_size_t), CODE, AXES, sizes, chosen, address)
    if (status /= larder_ok .or. present(stat)) call conclude(status, stat, errmsg)
    if (status /= larder_ok) return
    if (present(lower)) then
      call c_f_pointer(address, fresh, sizes)
      array(FROM_LOWER) => fresh
    else
      call c_f_pointer(address, array, sizes)
    end if
  end subroutine

  subroutine FREE_RANKED(array, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: array(COLONS)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    if (.not. associated(array)) then
      call refuse_unassociated(stat, errmsg)
      return
    end if
    status = c_free(c_loc(array), merge(1, 0, is_contiguous(array)))
    if (status /= larder_ok .or. present(stat)) call conclude(status, stat, errmsg)
    if (status == larder_ok) nullify(array)
  end subroutine

#undef AXES
#undef ALLOCATE_RANKED
#undef FREE_RANKED
#undef COLONS
#undef FROM_LOWER
