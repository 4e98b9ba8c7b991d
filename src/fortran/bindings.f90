!> The C interface as Fortran sees it: larder.h, and src/c/fortran.cpp.
module larder_bindings
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: most_axes = 8

  enum, bind(c)
    enumerator :: larder_ok, larder_usage_error, larder_out_of_memory, larder_format_error
    enumerator :: larder_store_error, larder_paging_error, larder_other_error
  end enum
  enum, bind(c)
    enumerator :: larder_host, larder_device, larder_unified, larder_pinned
  end enum
  enum, bind(c)
    enumerator :: int8_code = 1, int16_code, int32_code, int64_code
    enumerator :: real32_code = 9, real64_code, complex64_code, complex128_code
    enumerator :: logical8_code, logical16_code, logical32_code, logical64_code
    enumerator :: real128_code, complex256_code
  end enum
  enum, bind(c)
    enumerator :: c_order, fortran_order
  end enum
  enum, bind(c)
    enumerator :: larder_text, larder_json, larder_html
  end enum
  enum, bind(c)
    enumerator :: larder_reads = 1, larder_writes, larder_updates
  end enum

  !> An array as C and C++ take it.
  type, bind(c) :: larder_array
    type(c_ptr) :: data = c_null_ptr
    type(c_ptr) :: owner = c_null_ptr
    integer(c_int) :: type = 0
    integer(c_int) :: place = 0
    integer(c_int) :: rank = 0
    integer(c_int64_t) :: shape(most_axes) = 0
    integer(c_int64_t) :: strides(most_axes) = 0
  end type

  type, bind(c) :: c_usage
    integer(c_size_t) :: live, peak, count, budget
  end type

  type, bind(c) :: c_field_pool
    type(c_ptr) :: name
    integer(c_int) :: directions
    type(c_ptr) :: shapes
  end type

  type, bind(c) :: c_field
    type(c_ptr) :: name
    type(larder_array) :: array
    type(c_ptr) :: paged
  end type

  interface
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    type(c_ptr) function c_last_error() bind(c, name="larder_last_error")
      import
    end function
    integer(c_int) function c_initialize() bind(c, name="larder_initialize")
      import
    end function
    integer(c_int) function c_finalize() bind(c, name="larder_finalize")
      import
    end function
    integer(c_int) function c_fence() bind(c, name="larder_fence")
      import
    end function
    integer(c_int) function c_trim(bytes) bind(c, name="larder_trim")
      import
      type(c_ptr), value :: bytes
    end function

    integer(c_int) function c_allocate(label, length, code, rank, shape, place, data) &
        bind(c, name="larder_fortran_allocate")
      import
      character(kind=c_char), intent(in) :: label(*)
      integer(c_size_t), value :: length
      integer(c_int), value :: code, rank, place
      integer(c_int64_t), intent(in) :: shape(*)
      type(c_ptr), intent(inout) :: data
    end function
    integer(c_int) function c_free(data, is_whole) bind(c, name="larder_fortran_free")
      import
      type(c_ptr), value :: data
      integer(c_int), value :: is_whole
    end function
    type(c_ptr) function c_nowhere() bind(c, name="larder_fortran_nowhere")
      import
    end function
    integer(c_int) function c_require_left(array, code, rank) &
        bind(c, name="larder_fortran_require_left")
      import
      type(larder_array), intent(in) :: array
      integer(c_int), value :: code, rank
    end function
    integer(c_int) function c_copy(to, from) bind(c, name="larder_copy")
      import
      type(larder_array), intent(in) :: to, from
    end function
    integer(c_int) function c_map(label, host, order, device) bind(c, name="larder_map")
      import
      character(kind=c_char), intent(in) :: label(*)
      type(larder_array), intent(in) :: host
      integer(c_int), value :: order
      type(larder_array), intent(inout) :: device
    end function
    integer(c_int) function c_release(array) bind(c, name="larder_release")
      import
      type(larder_array), intent(inout) :: array
    end function
    integer(c_int) function c_reorder(pool, to, to_direction, from, from_direction) &
        bind(c, name="larder_reorder")
      import
      type(c_field_pool), intent(in) :: pool
      type(larder_array), intent(in) :: to, from
      integer(c_int), value :: to_direction, from_direction
    end function

    integer(c_int) function c_push_shelf(path) bind(c, name="larder_push_shelf")
      import
      character(kind=c_char), intent(in) :: path(*)
    end function
    integer(c_int) function c_pop_shelf() bind(c, name="larder_pop_shelf")
      import
    end function
    integer(c_int) function c_shelf_usage(path, place, usage) bind(c, name="larder_shelf_usage")
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: place
      type(c_usage), intent(out) :: usage
    end function
    integer(c_int) function c_set_budget(path, place, bytes) bind(c, name="larder_set_budget")
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: place
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function c_report(format, text) bind(c, name="larder_report")
      import
      integer(c_int), value :: format
      type(c_ptr), intent(out) :: text
    end function
    integer(c_int) function c_save_report(path) bind(c, name="larder_save_report")
      import
      character(kind=c_char), intent(in) :: path(*)
    end function

    integer(c_int) function c_store_open(tiers, store) bind(c, name="larder_store_open")
      import
      character(kind=c_char), intent(in), optional :: tiers(*)
      type(c_ptr), intent(inout) :: store
    end function
    integer(c_int) function c_store_sync(store) bind(c, name="larder_store_sync")
      import
      type(c_ptr), value :: store
    end function
    integer(c_int) function c_store_close(store) bind(c, name="larder_store_close")
      import
      type(c_ptr), value :: store
    end function

    integer(c_int) function c_paged_create(store, name, code, rank, shape, order, page_shape, &
                                           fill, paged) bind(c, name="larder_paged_create")
      import
      type(c_ptr), value :: store, page_shape, fill
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: code, rank, order
      integer(c_int64_t), intent(in) :: shape(*)
      type(c_ptr), intent(inout) :: paged
    end function
    integer(c_int) function c_paged_open(store, name, paged) bind(c, name="larder_paged_open")
      import
      type(c_ptr), value :: store
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(inout) :: paged
    end function
    integer(c_int) function c_paged_info(paged, code, rank, shape, page_shape) &
        bind(c, name="larder_paged_info")
      import
      type(c_ptr), value :: paged
      integer(c_int), intent(out) :: code, rank
      integer(c_int64_t), intent(inout) :: shape(*), page_shape(*)
    end function
    integer(c_int) function c_paged_read(paged, begin, end, values) &
        bind(c, name="larder_paged_read")
      import
      type(c_ptr), value :: paged
      integer(c_int64_t), intent(in) :: begin(*), end(*)
      type(larder_array), intent(in) :: values
    end function
    integer(c_int) function c_paged_write(paged, begin, end, values) &
        bind(c, name="larder_paged_write")
      import
      type(c_ptr), value :: paged
      integer(c_int64_t), intent(in) :: begin(*), end(*)
      type(larder_array), intent(in) :: values
    end function
    integer(c_int) function c_paged_sync(paged) bind(c, name="larder_paged_sync")
      import
      type(c_ptr), value :: paged
    end function
    integer(c_int) function c_paged_close(paged) bind(c, name="larder_paged_close")
      import
      type(c_ptr), value :: paged
    end function

    integer(c_int) function c_walk_open(paged, access, order, window_shape, walk) &
        bind(c, name="larder_walk_open")
      import
      type(c_ptr), value :: paged, window_shape
      integer(c_int), value :: access, order
      type(c_ptr), intent(inout) :: walk
    end function
    integer(c_int) function c_walk_next(walk, code, window, begin) bind(c, name="larder_walk_next")
      import
      type(c_ptr), value :: walk
      integer(c_int), value :: code
      type(larder_array), intent(inout) :: window
      integer(c_int64_t), intent(inout) :: begin(*)
    end function
    integer(c_int) function c_walk_close(walk) bind(c, name="larder_walk_close")
      import
      type(c_ptr), value :: walk
    end function

    integer(c_int) function c_checkpoint(store, name, step, fields, count, keep, pending) &
        bind(c, name="larder_checkpoint")
      import
      type(c_ptr), value :: store
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: step
      type(c_field), intent(in) :: fields(*)
      integer(c_size_t), value :: count, keep
      type(c_ptr), intent(inout), optional :: pending
    end function
    integer(c_int) function c_wait(pending) bind(c, name="larder_wait")
      import
      type(c_ptr), value :: pending
    end function
    integer(c_int) function c_restore(store, name, fields, count, at, step, found) &
        bind(c, name="larder_restore")
      import
      type(c_ptr), value :: store, at, found
      character(kind=c_char), intent(in) :: name(*)
      type(c_field), intent(in) :: fields(*)
      integer(c_size_t), value :: count
      integer(c_int64_t), intent(inout) :: step
    end function
    integer(c_int) function c_checkpoint_steps(store, name, steps, room, count) &
        bind(c, name="larder_checkpoint_steps")
      import
      type(c_ptr), value :: store
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), intent(inout) :: steps(*)
      integer(c_size_t), value :: room
      integer(c_size_t), intent(out) :: count
    end function
  end interface
end module
