! The usual larder_allocate, and larder_free, for the rank AXES. They are on the path of every
! temporary, where SELECT RANK would cost a fifth of the call.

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
    address = memory_for_32(label, CODE, AXES, extents, lower, place, stat, errmsg)
    if (.not. c_associated(address)) return
    if (present(lower)) then
      call c_f_pointer(address, fresh, extents(:AXES))
      array(FROM_LOWER) => fresh
    else
      call c_f_pointer(address, array, extents(:AXES))
    end if
  end subroutine

  subroutine FREE_RANKED(array, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: array(COLONS)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (.not. associated(array)) then
      call refuse_unassociated(stat, errmsg)
    else if (gave_back(c_loc(array), is_contiguous(array), stat, errmsg)) then
      nullify(array)
    end if
  end subroutine

#undef AXES
#undef ALLOCATE_RANKED
#undef FREE_RANKED
#undef COLONS
#undef FROM_LOWER
