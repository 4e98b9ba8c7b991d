!> Stores, their paged arrays, and walks through those. A paged array's indices start at 1.
module larder_stores
  use, intrinsic :: iso_fortran_env
  use larder_bindings
  use larder_outcomes
  implicit none
  private
  public :: larder_store, larder_paged, larder_walk
  public :: larder_open, larder_sync, larder_close, larder_shape, larder_page_shape
  public :: handle_of, create_paged, move_section, move_section_32, next_window

  type :: larder_store
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: larder_paged
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: larder_walk
    private
    type(c_ptr) :: handle = c_null_ptr
    integer :: rank = 0
  end type

  interface larder_open
    module procedure open_store, open_paged, open_walk
  end interface
  interface larder_sync
    module procedure sync_store, sync_paged
  end interface
  interface larder_close
    module procedure close_store, close_paged, close_walk
  end interface
  interface handle_of
    module procedure handle_of_store, handle_of_paged
  end interface

contains

  type(c_ptr) function handle_of_store(store)
    type(larder_store), intent(in) :: store
    handle_of_store = store%handle
  end function

  type(c_ptr) function handle_of_paged(paged)
    type(larder_paged), intent(in) :: paged
    handle_of_paged = paged%handle
  end function

  subroutine open_store(store, tiers, stat, errmsg)
    type(larder_store), intent(inout) :: store
    character(*), intent(in), optional :: tiers
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(tiers)) then
      call conclude(c_store_open(trim(tiers) // c_null_char, store%handle), stat, errmsg)
    else
      call conclude(c_store_open(store=store%handle), stat, errmsg)
    end if
  end subroutine

  subroutine sync_store(store, stat, errmsg)
    type(larder_store), intent(in) :: store
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_store_sync(store%handle), stat, errmsg)
  end subroutine

  subroutine close_store(store, stat, errmsg)
    type(larder_store), intent(inout) :: store
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (succeeded(c_store_close(store%handle), stat, errmsg)) store%handle = c_null_ptr
  end subroutine

  logical function has_axes(name, count, rank, stat, errmsg)
    character(*), intent(in) :: name
    integer, intent(in) :: count, rank
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    has_axes = count == rank
    if (has_axes) return
    call refuse("the paged array has rank " // trim(numbers([int(rank, int64)])) // ", but '" // &
                name // "' is for rank " // trim(numbers([int(count, int64)])), stat, errmsg)
  end function

  subroutine create_paged(paged, store, name, code, extents, fill, page_shape, stat, errmsg)
    type(larder_paged), intent(inout) :: paged
    type(larder_store), intent(in) :: store
    character(*), intent(in) :: name
    integer, intent(in) :: code
    integer(int64), intent(in) :: extents(:)
    type(c_ptr), intent(in) :: fill
    integer, intent(in), optional :: page_shape(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64), target :: page(max(size(extents), 1))
    type(c_ptr) :: chosen
    chosen = c_null_ptr
    if (present(page_shape)) then
      if (.not. has_axes("page_shape", size(page_shape), size(extents), stat, errmsg)) return
      page(:size(extents)) = page_shape
      chosen = c_loc(page)
    end if
    call conclude(c_paged_create(store%handle, trim(name) // c_null_char, code, size(extents), &
                                 extents, fortran_order, chosen, fill, paged%handle), stat, errmsg)
  end subroutine

  subroutine open_paged(paged, store, name, stat, errmsg)
    type(larder_paged), intent(inout) :: paged
    type(larder_store), intent(in) :: store
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_paged_open(store%handle, trim(name) // c_null_char, paged%handle), stat, errmsg)
  end subroutine

  subroutine sync_paged(paged, stat, errmsg)
    type(larder_paged), intent(in) :: paged
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call conclude(c_paged_sync(paged%handle), stat, errmsg)
  end subroutine

  subroutine close_paged(paged, stat, errmsg)
    type(larder_paged), intent(inout) :: paged
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (succeeded(c_paged_close(paged%handle), stat, errmsg)) paged%handle = c_null_ptr
  end subroutine

  function larder_shape(paged) result(extents)
    type(larder_paged), intent(in) :: paged
    integer(int64), allocatable :: extents(:)
    integer(int64) :: whole(most_axes), page(most_axes)
    integer(c_int) :: code, axes
    call conclude(c_paged_info(paged%handle, code, axes, whole, page))
    extents = whole(:axes)
  end function

  function larder_page_shape(paged) result(extents)
    type(larder_paged), intent(in) :: paged
    integer(int64), allocatable :: extents(:)
    integer(int64) :: whole(most_axes), page(most_axes)
    integer(c_int) :: code, axes
    call conclude(c_paged_info(paged%handle, code, axes, whole, page))
    extents = page(:axes)
  end function

  !> Without `last`, the section has the extents of `values`. With neither, it is the whole array.
  subroutine move_section(is_write, paged, values, first, last, stat, errmsg)
    logical, intent(in) :: is_write
    type(larder_paged), intent(in) :: paged
    type(larder_array), intent(in) :: values
    integer(int64), intent(in), optional :: first(:), last(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64), dimension(most_axes) :: whole, page, from, to
    integer(c_int) :: code, axes
    whole = 1
    if (.not. succeeded(c_paged_info(paged%handle, code, axes, whole, page), stat, errmsg)) return
    from = 1
    to = whole
    if (present(first)) then
      if (.not. has_axes("first", size(first), axes, stat, errmsg)) return
      from(:axes) = first
      to = min(from, huge(from) - max(values%shape, 0_int64)) + values%shape - 1
    end if
    if (present(last)) then
      if (.not. has_axes("last", size(last), axes, stat, errmsg)) return
      to(:axes) = last
    end if
    if (any(from(:axes) < 1 .or. to(:axes) > whole(:axes))) then
      call refuse("the section from (" // trim(numbers(from(:axes))) // ") to (" // &
                  trim(numbers(to(:axes))) // ") is out of the bounds of a paged array of shape (" // &
                  trim(numbers(whole(:axes))) // ")", stat, errmsg)
      return
    end if
    from = min(from - 1, whole)
    to = max(to, from)
    if (is_write) then
      call conclude(c_paged_write(paged%handle, from, to, values), stat, errmsg)
    else
      call conclude(c_paged_read(paged%handle, from, to, values), stat, errmsg)
    end if
  end subroutine

  subroutine move_section_32(is_write, paged, values, first, last, stat, errmsg)
    logical, intent(in) :: is_write
    type(larder_paged), intent(in) :: paged
    type(larder_array), intent(in) :: values
    integer(int32), intent(in), optional :: first(:), last(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64), allocatable :: from(:), to(:)  ! Each is absent unless it is allocated.
    if (present(first)) allocate(from, source=int(first, int64))
    if (present(last)) allocate(to, source=int(last, int64))
    call move_section(is_write, paged, values, from, to, stat, errmsg)
  end subroutine

  subroutine open_walk(walk, paged, access, window_shape, stat, errmsg)
    type(larder_walk), intent(inout) :: walk
    type(larder_paged), intent(in) :: paged
    integer, intent(in) :: access
    integer, intent(in), optional :: window_shape(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(int64), target :: whole(most_axes), window(most_axes)
    integer(c_int) :: code, axes
    type(c_ptr) :: chosen
    if (.not. succeeded(c_paged_info(paged%handle, code, axes, whole, window), stat, errmsg)) return
    chosen = c_null_ptr
    if (present(window_shape)) then
      if (.not. has_axes("window_shape", size(window_shape), axes, stat, errmsg)) return
      window(:axes) = window_shape
      chosen = c_loc(window)
    end if
    if (succeeded(c_walk_open(paged%handle, access, fortran_order, chosen, walk%handle), &
                  stat, errmsg)) walk%rank = axes
  end subroutine

  !> False after a failure, and at the end, which closes the walk.
  logical function next_window(walk, code, rank, window, lower, stat, errmsg)
    type(larder_walk), intent(inout) :: walk
    integer, intent(in) :: code, rank
    type(larder_array), intent(out) :: window
    integer(int64), intent(out) :: lower(most_axes)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    next_window = .false.
    lower = 0
    if (c_associated(walk%handle)) then
      if (.not. has_axes("window", rank, walk%rank, stat, errmsg)) return
    end if
    if (.not. succeeded(c_walk_next(walk%handle, code, window, lower), stat, errmsg)) return
    lower = lower + 1
    next_window = c_associated(window%data)
    if (.not. next_window) call close_walk(walk, stat, errmsg)
  end function

  subroutine close_walk(walk, stat, errmsg)
    type(larder_walk), intent(inout) :: walk
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (succeeded(c_walk_close(walk%handle), stat, errmsg)) walk%handle = c_null_ptr
  end subroutine
end module
