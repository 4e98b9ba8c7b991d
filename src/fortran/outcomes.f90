!> How a call takes its arguments, and how it ends: with `stat` and `errmsg` set, as ALLOCATE
!> sets them, or by stopping.
!>
!> No function of the library returns a string of deferred length, since gfortran keeps that length
!> in a static variable, which threads would share.
module larder_outcomes
  use, intrinsic :: iso_fortran_env
  use larder_bindings
  implicit none
  private
  public :: succeeded, conclude, refuse, text_at, numbers, is_integer, or_else

contains

  !> Takes the status of a C call.
  logical function succeeded(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(status, stat, errmsg)
    succeeded = status == larder_ok
  end function

  subroutine conclude(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: message
    if (present(stat)) stat = status
    if (status == larder_ok) return
    call text_at(c_last_error(), message)
    call fail(message, present(stat), errmsg)
  end subroutine

  !> For a bad argument that the module finds itself.
  subroutine refuse(message, stat, errmsg)
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = larder_usage_error
    call fail(message, present(stat), errmsg)
  end subroutine

  subroutine fail(message, is_expected, errmsg)
    character(*), intent(in) :: message
    logical, intent(in) :: is_expected
    character(*), intent(inout), optional :: errmsg
    if (.not. is_expected) error stop "larder: " // message
    if (present(errmsg)) errmsg = message
  end subroutine

  subroutine text_at(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    integer(c_size_t) :: i
    call c_f_pointer(address, letters, [c_strlen(address)])
    allocate(character(size(letters, kind=c_size_t)) :: text)
    do i = 1, size(letters, kind=c_size_t)
      text(i:i) = letters(i)
    end do
  end subroutine

  !> `3, 4`, with trailing blanks. It does no I/O, since its caller may be in a PRINT statement.
  pure function numbers(values) result(text)
    integer(int64), intent(in) :: values(:)
    character(22 * size(values)) :: text
    integer(int64) :: rest
    integer :: i
    text = ""
    do i = size(values), 1, -1
      rest = values(i)
      do
        text = achar(iachar("0") + abs(mod(rest, 10_int64))) // trim(text)
        rest = rest / 10
        if (rest == 0) exit
      end do
      if (values(i) < 0) text = "-" // trim(text)
      if (i > 1) text = ", " // trim(text)
    end do
  end function

  pure integer(c_int) function or_else(given, otherwise)
    integer, intent(in), optional :: given
    integer, intent(in) :: otherwise
    or_else = otherwise
    if (present(given)) or_else = given
  end function

  !> Reads an argument that may be of either kind, or refuses it.
  logical function is_integer(argument, name, value, stat, errmsg)
    class(*), intent(in) :: argument
    character(*), intent(in) :: name
    integer(int64), intent(out) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    is_integer = .true.
    select type (argument)
    type is (integer(int32))
      value = argument
    type is (integer(int64))
      value = argument
    class default
      value = 0
      is_integer = .false.
      call refuse("'" // name // "' must be an integer of 32 or 64 bits", stat, errmsg)
    end select
  end function
end module
