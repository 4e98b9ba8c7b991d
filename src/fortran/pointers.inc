! Between addresses and pointers.

  subroutine point(array, address, extents, lower)
    ELEMENT, pointer, intent(inout) :: array(..)
    type(c_ptr), intent(in) :: address
    integer(int64), intent(in) :: extents(*), lower(*)
    ELEMENT, pointer, contiguous :: flat(:)
    integer(int64) :: l(most_rank), u(most_rank), count(1)
    integer :: axis
    count = 1
    do axis = 1, min(rank(array), most_rank)
      l(axis) = lower(axis)
      u(axis) = lower(axis) + extents(axis) - 1
      count = count * extents(axis)
    end do
    call c_f_pointer(address, flat, count)
    select rank (array)
    rank (1)
      array(l(1):u(1)) => flat
    rank (2)
      array(l(1):u(1), l(2):u(2)) => flat
    rank (3)
      array(l(1):u(1), l(2):u(2), l(3):u(3)) => flat
    rank (4)
      array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4)) => flat
    rank (5)
      array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5)) => flat
    rank (6)
      array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6)) => flat
    rank (7)
      array(l(1):u(1), l(2):u(2), l(3):u(3), l(4):u(4), l(5):u(5), l(6):u(6), l(7):u(7)) => flat
    end select
  end subroutine

  subroutine forget(array)
    ELEMENT, pointer, intent(inout) :: array(..)
    select rank (array)
    rank (1); nullify(array)
    rank (2); nullify(array)
    rank (3); nullify(array)
    rank (4); nullify(array)
    rank (5); nullify(array)
    rank (6); nullify(array)
    rank (7); nullify(array)
    end select
  end subroutine

  type(c_ptr) function address_at(array, i)
    ELEMENT, pointer, intent(in) :: array(..)
    integer(int64), intent(in) :: i(most_rank)
    select rank (array)
    rank (1); address_at = c_loc(array(i(1)))
    rank (2); address_at = c_loc(array(i(1), i(2)))
    rank (3); address_at = c_loc(array(i(1), i(2), i(3)))
    rank (4); address_at = c_loc(array(i(1), i(2), i(3), i(4)))
    rank (5); address_at = c_loc(array(i(1), i(2), i(3), i(4), i(5)))
    rank (6); address_at = c_loc(array(i(1), i(2), i(3), i(4), i(5), i(6)))
    rank (7); address_at = c_loc(array(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
    rank default; address_at = c_loc(array)
    end select
  end function

#ifdef __GFORTRAN__
  ! gfortran passes particles%id as if it were the records' first component, with no sign of that.
  ! It also leaves out the size of a record within SELECT RANK, and so such a section can be told.
  logical function is_of_records(array, corner)
    ELEMENT, pointer, intent(in) :: array(..)
    integer(int64), intent(in) :: corner(most_rank)
    ELEMENT, pointer :: p1(:), p2(:, :), p3(:, :, :), p4(:, :, :, :), p5(:, :, :, :, :)
    ELEMENT, pointer :: p6(:, :, :, :, :, :), p7(:, :, :, :, :, :, :)
    integer(int64) :: i(most_rank)
    type(c_ptr) :: second
    i = corner
    i(1) = i(1) + 1
    select rank (array)
    rank (1); p1 => array; second = c_loc(p1(i(1)))
    rank (2); p2 => array; second = c_loc(p2(i(1), i(2)))
    rank (3); p3 => array; second = c_loc(p3(i(1), i(2), i(3)))
    rank (4); p4 => array; second = c_loc(p4(i(1), i(2), i(3), i(4)))
    rank (5); p5 => array; second = c_loc(p5(i(1), i(2), i(3), i(4), i(5)))
    rank (6); p6 => array; second = c_loc(p6(i(1), i(2), i(3), i(4), i(5), i(6)))
    rank (7); p7 => array; second = c_loc(p7(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
    rank default; second = c_loc(array)
    end select
    is_of_records = .not. c_associated(second, address_at(array, i))
  end function
#endif

  ! The pointer makes the compiler demand a TARGET, and pass no temporary copy.
  type(larder_array) function describe(array, place) result(described)
    ELEMENT, pointer, intent(in) :: array(..)
    integer, intent(in), optional :: place
    integer(int64) :: corner(most_rank)
    integer :: axis
    described%type = CODE
    described%place = or_else(place, larder_host)
    described%rank = rank(array)
    described%shape = 1
    if (rank(array) > most_rank) error stop "larder: an array may have at most rank 7"
    if (.not. associated(array)) return
    corner = 0
    do axis = 1, rank(array)
      corner(axis) = lbound(array, axis, int64)
      described%shape(axis) = size(array, axis, int64)
    end do
    if (any(described%shape <= 0)) return
#ifdef __GFORTRAN__
    if (is_of_records(array, corner)) error stop "larder: gfortran cannot pass a component of " // &
      "an array of records, such as particles%x, in place; copy it to an array"
#endif
    described%data = address_at(array, corner)
    do axis = 1, rank(array)
      if (described%shape(axis) == 1) cycle
      corner(axis) = corner(axis) + 1
      described%strides(axis) = transfer(address_at(array, corner), 0_c_intptr_t) - &
                                transfer(described%data, 0_c_intptr_t)
      corner(axis) = corner(axis) - 1
    end do
  end function

  subroutine associate_shared(array, shared, lower, stat, errmsg)
    ELEMENT, pointer, intent(inout) :: array(..)
    type(larder_array), intent(in) :: shared
    integer, intent(in), optional :: lower(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64) :: corner(most_rank)
    integer :: lowers
    lowers = rank(array)
    if (present(lower)) lowers = size(lower)
    if (.not. takes_bounds("a View", rank(array), rank(array), lowers, stat, errmsg)) return
    if (.not. succeeded(c_require_left(shared, CODE, rank(array)), stat, errmsg)) return
    corner = 1
    if (present(lower)) corner(:lowers) = lower
    call point(array, somewhere(shared%data), shared%shape, corner)
  end subroutine
