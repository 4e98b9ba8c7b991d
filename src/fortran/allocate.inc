! The rest of larder_allocate, for `extents` and `lower` of either kind. It makes no temporary.
    ELEMENT, pointer, intent(inout) :: array(..)
    character(*), intent(in) :: label
    integer, intent(in), optional :: place
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: sizes(most_rank), corner(most_rank)
    type(c_ptr) :: address
    integer :: axes, lowers, axis
    axes = rank(array)
    lowers = axes
    if (present(lower)) lowers = size(lower)
    if (.not. takes_bounds(label, axes, size(extents), lowers, stat, errmsg)) return
    corner = 1
    do axis = 1, axes
      sizes(axis) = extents(axis)
      if (present(lower)) corner(axis) = lower(axis)
    end do
    if (took_memory(address, label, CODE, axes, sizes, corner, place, stat, errmsg)) &
      call point(array, address, sizes, corner)
