!> Paged arrays and checkpoints. test_fortran.py reads what this leaves in the folder.
subroutine test_stores(folder)
  use, intrinsic :: iso_fortran_env
  use checks
  use larder
  implicit none
  character(*), intent(in) :: folder
  type :: particle
    integer(int32) :: id
    real(real64) :: x
  end type
  type(larder_store) :: store, copy
  type(larder_paged) :: paged
  real(real64), target :: model(7, 6, 5), whole(7, 6, 5)
  integer :: i, j, k

  model = reshape([(((100 * i + 10 * j + k, i=1, 7), j=1, 6), k=1, 5)], shape(model))
  call larder_open(store, "tape:nowhere", status, message)
  call check_refused(larder_usage_error, "tape")
  call larder_open(store, "ram:1MiB, dir:" // folder // "  ")
  call sections()
  call bad_sections()
  call walks()
  call checkpoints()
  call bad_checkpoints()
  call checkpoints_of_sections()
  call larder_close(paged)
  copy = store
  call larder_close(store)
  call larder_sync(copy, status, message)
  call check_refused(larder_usage_error, "has been closed")
  call left_open()

contains

  subroutine sections()
    real(real64) :: plane(7, 5), one
    type(particle), target :: particles(6)
    real(real64), pointer :: xs(:)
    call larder_create(paged, store, "a  ", [7, 6, 5], fill=-1.0_real64, page_shape=[4, 4, 2])
    call check(all(larder_shape(paged) == [7, 6, 5]), "shape")
    call check(all(larder_page_shape(paged) == [4, 4, 2]), "page shape")
    call larder_write(paged, model(2:6, 3:5, 2:4), first=[2, 3, 2])
    call larder_read(paged, whole)
    call check(all(whole(2:6, 3:5, 2:4) == model(2:6, 3:5, 2:4)), "a section is written")
    call check(count(whole == -1) == size(whole) - 45, "the rest is the fill value")

    call larder_write(paged, model)
    call larder_close(paged)
    call larder_open(paged, store, "a")
    call larder_read(paged, plane, first=[1, 4, 1], last=[7, 4, 5])
    call check(all(plane == model(:, 4, :)), "a plane is read into an array of rank 2")
    call larder_read(paged, one, first=[7_int64, 1_int64, 3_int64])
    call check(one == 713, "an element is read into a scalar")
    whole = 0
    call larder_read(paged, whole(7:1:-2, 1::3, 2), first=[2, 2, 5])
    call check(all(whole(7:1:-2, 1::3, 2) == model(2:5, 2:3, 5)), "into a reversed section")
    call check(count(whole /= 0) == 8, "and nowhere else")
    particles = particle(9, 0)
    call larder_read(paged, particles%x, first=[2, 1, 1])
    call check(all(particles%x == model(2:, 1, 1) .and. particles%id == 9), "into a component")
    xs => particles%x
    call larder_read(paged, xs, first=[1, 2, 2])
    call check(all(particles%x == model(:6, 2, 2) .and. particles%id == 9), "through a pointer")
    call larder_read(paged, whole(1:0, :, :), first=[8, 1, 1], stat=status)
    call check(status == 0, "an empty section")
  end subroutine

  subroutine bad_sections()
    type(larder_paged) :: other
    real(real32) :: single(7, 6, 5)
    single = 0
    call larder_write(paged, single, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "'a' holds float64, not float32")
    call larder_write(paged, model, first=[1, 2, 1], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "from (1, 2, 1) to (7, 7, 5) is out of the bounds")
    call larder_write(paged, model(:2, :2, :2), first=[0, 1, -1], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "from (0, 1, -1)")
    call larder_write(paged, model(:2, :2, :2), first=[1, 1, 99], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "from (1, 1, 99) to (2, 2, 100)")
    call larder_write(paged, model, first=[1, 1], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "has rank 3, but 'first' is for rank 2")
    call larder_write(paged, model(:, :, :2), stat=status, errmsg=message)
    call check_refused(larder_usage_error, "(7 x 6 x 2), but the section of 'a' is 7 x 6 x 5")
    call larder_read(other, whole, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "was never opened")
    call larder_open(other, store, "absent", status, message)
    call check_refused(larder_usage_error, "absent")
    call larder_create(other, store, "a", [3], 0, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "'a'")
    call larder_create(other, store, "b", [3, -1], 0, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "negative extent -1")
    call larder_read(paged, whole)
    call check(all(whole == model), "failures change nothing")
  end subroutine

  subroutine walks()
    type(larder_walk) :: walk
    type(larder_paged) :: empty
    real(real64), pointer :: w(:, :, :) => null(), flat(:) => null()
    real(real32), pointer :: single(:, :, :) => null()
    integer :: seen(7, 6, 5), l(3), u(3)
    seen = 0
    call larder_open(walk, paged, larder_updates)
    call check(.not. larder_next(walk, single, status, message), "no window of another type")
    call check_refused(larder_usage_error, "holds float64, not float32")
    call check(.not. larder_next(walk, flat, status, message), "no window of another rank")
    call check_refused(larder_usage_error, "has rank 3")
    do while (larder_next(walk, w))
      l = lbound(w)
      u = ubound(w)
      call check(all(w == model(l(1):u(1), l(2):u(2), l(3):u(3))), "a window has its own indices")
      seen(l(1):u(1), l(2):u(2), l(3):u(3)) = seen(l(1):u(1), l(2):u(2), l(3):u(3)) + 1
      w = 2 * w
    end do
    call check(all(seen == 1) .and. .not. associated(w), "each element is shown once")

    call larder_open(walk, paged, larder_reads, window_shape=[99, 99, 1])
    do while (larder_next(walk, w))
      call check(all(shape(w) == [7, 6, 1]), "the window that was asked for")
      w = 0
    end do
    call larder_read(paged, whole)
    call check(all(whole == 2 * model), "updates are stored, and reads are not")

    call larder_open(walk, paged, larder_writes, window_shape=[7, 6, 2])
    if (larder_next(walk, w)) w(:, :, 1) = 5
    call larder_close(walk)
    call larder_read(paged, whole)
    call check(all(whole(:, :, 1) == 5 .and. whole(:, :, 2) == 0), "closing stores the window")
    call check(all(whole(:, :, 3:) == 2 * model(:, :, 3:)), "and nothing beyond it")
    call larder_open(walk, paged, larder_reads, [1, 0, 1], status, message)
    call check_refused(larder_usage_error, "a window of 'a'")
    call larder_write(paged, model)

    call larder_create(empty, store, "empty", [0], 0.0_real64)
    call larder_open(walk, empty, larder_updates)
    call check(.not. larder_next(walk, flat), "an empty array has no window")
    call larder_close(empty)
  end subroutine

  subroutine checkpoints()
    real(real64), pointer :: u(:, :, :) => null(), device(:, :, :) => null()
    real(real64), target :: time, none(0, 3)
    logical, target :: mask(7, 6)
    type(larder_pending) :: pending
    integer(int64), allocatable :: steps(:)
    integer :: step
    logical :: found
    call larder_allocate(u, "u", [7, 6, 5], lower=[0, -2, 1])
    step = -7
    call larder_restore(store, "run", [larder_field("u", u)], step, found)
    call check(.not. found .and. step == -7, "there is no checkpoint yet")

    u = model
    call larder_map(device, u, "u")
    mask = mod(model(:, :, 1), 3.0_real64) == 0
    do step = 10, 30, 10
      time = 0.5_real64 * step
      call larder_checkpoint(store, "run ", step, [larder_field("u  ", u), &
        larder_field("time", time), larder_field("mask", mask), larder_field("none", none), &
        larder_field("device", device, larder_device), larder_field("a", paged)], pending=pending)
      u = u + 1
    end do
    call larder_write(paged, 0 * model)
    call larder_wait(pending)
    call larder_checkpoint_steps(store, "run", steps)
    call check(size(steps) == 2 .and. all(steps == [20, 30]), "two are kept")

    mask = .false.
    call larder_to_device(device, 0 * model)
    call larder_restore(store, "run", [larder_field("a", paged), larder_field("u", u), &
      larder_field("mask", mask), larder_field("time", time), larder_field("none", none), &
      larder_field("device", device, larder_device)], step)
    call check(step == 30 .and. time == 15 .and. all(u == model + 2), "the latest is restored")
    call check(all(mask .eqv. mod(model(:, :, 1), 3.0_real64) == 0), "logicals are restored")
    call larder_read(paged, whole)
    call check(all(whole == model), "a paged array is restored")
    call larder_to_host(whole, device)
    call check(all(whole == model), "a device array is restored")
    call larder_restore(store, "run", [larder_field("u", whole)], at=20)
    call check(all(whole == model + 1), "an earlier one is restored, into other bounds")
    call larder_free(u)
    call larder_free(device)
  end subroutine

  subroutine bad_checkpoints()
    real(real64), target :: turned(5, 6, 7), time
    real(real32), target :: single(7, 6, 5)
    real(real64), pointer :: never(:) => null()
    type(larder_store) :: temporary
    type(larder_paged) :: closed
    integer :: step
    time = -1
    call larder_restore(store, "run", [larder_field("time", time), larder_field("u", turned)], &
                        stat=status, errmsg=message)
    call check_refused(larder_usage_error, "(7 x 6 x 5), and is now float64 of shape (5 x 6 x 7)")
    call larder_restore(store, "run", [larder_field("time", time), larder_field("u", single)], &
                        stat=status, errmsg=message)
    call check_refused(larder_usage_error, "is now float32")
    call check(time == -1, "a refused restore changes no field")
    call larder_restore(store, "run", [larder_field("v", time)], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "it has no such field")
    call larder_restore(store, "run", [larder_field("time", time)], at=10, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "there is no checkpoint 'run' of step 10")
    call larder_checkpoint(store, "run", 40, [larder_field("n", never)], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "'n' is not allocated")
    call larder_checkpoint(store, "run", 40, [larder_field("c", closed)], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "'c' is a paged array that is not open")
    call larder_checkpoint(store, "run", 40, [larder_field(repeat("n", 256), time)], &
                           stat=status, errmsg=message)
    call check_refused(larder_usage_error, "over 255 characters")
    call larder_checkpoint(store, "run", 40, [larder_field("t", time)], 0, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "keep")
    call larder_checkpoint(store, "long", 2_int64**40, [larder_field("t", time)])
    step = 0
    call larder_restore(store, "long", [larder_field("t", time)], step, stat=status, errmsg=message)
    call check_refused(larder_usage_error, "1099511627776, needs a variable of 64 bits")
    call larder_open(temporary)
    call larder_checkpoint(temporary, "run", 1, [larder_field("t", time)], stat=status, errmsg=message)
    call check_refused(larder_usage_error, "needs a store with a durable home")
    call larder_close(temporary)
  end subroutine

  subroutine checkpoints_of_sections()
    type :: state
      real(real64) :: time
      integer :: ids(2, 3)
    end type
    type(state), target :: now
    now = state(0, reshape([1, 2, 3, 4, 5, 6], [2, 3]))
    call larder_checkpoint(store, "parts", 1, [larder_field("inner", model(2:6, 2:5, 2:4)), &
      larder_field("back", model(7:1:-3, 2, :)), larder_field("id", now%ids)])
    whole = 0
    call larder_restore(store, "parts", [larder_field("inner", whole(2:6, 2:5, 2:4)), &
      larder_field("back", whole(7:1:-3, 1, :))])
    call check(all(whole(2:6, 2:5, 2:4) == model(2:6, 2:5, 2:4)), "an interior is restored")
    call check(all(whole(::3, 1, :) == model(::3, 2, :)), "a reversed section is restored")
    call check(count(whole /= 0) == 75, "and nothing else")
  end subroutine

  ! larder_finalize has to store the window, and sync the array.
  subroutine left_open()
    type(larder_walk) :: walk
    integer, pointer :: w(:) => null()
    call larder_open(store, "ram:1MiB, dir:" // folder)
    call larder_create(paged, store, "left_open", [3], fill=0)
    call larder_open(walk, paged, larder_writes)
    if (larder_next(walk, w)) w = [4, 5, 6]
  end subroutine
end subroutine
