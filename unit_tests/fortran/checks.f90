!> What the suites share. A check that fails is printed, and fails the program at its end.
module checks
  use, intrinsic :: iso_fortran_env
  implicit none

  integer :: status = -1
  character(1000) :: message = ""
  integer, private :: passed = 0, failed = 0

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) then
      passed = passed + 1
    else
      failed = failed + 1
      write (error_unit, "(2a)") "FAILED: ", what
    end if
  end subroutine

  !> Of the last call that was given `status` and `message`.
  subroutine check_refused(code, words)
    integer, intent(in) :: code
    character(*), intent(in) :: words
    call check(status == code .and. index(message, words) > 0, words // " / " // trim(message))
    status = -1
    message = ""
  end subroutine

  subroutine report_checks()
    if (failed > 0 .or. passed == 0) error stop 1
    print "(i0, a)", passed, " checks passed"
  end subroutine
end module
