! The body of one type's module: ELEMENT is the type, and CODE its number in larder.h. Every such
! module extends the same generic names.
  use, intrinsic :: iso_fortran_env
  use larder_bindings
  use larder_checkpoints
  use larder_fields
  use larder_memory
  use larder_outcomes
  use larder_stores
  implicit none
  private
  public :: larder_allocate, larder_free, larder_describe, larder_associate
  public :: larder_map, larder_to_device, larder_to_host, larder_get_field, larder_reorder
  public :: larder_create, larder_read, larder_write, larder_next, larder_field

  ! 32 and 64 are the bits of the integers that they take.
  interface larder_allocate
    module procedure allocate_1d, allocate_2d, allocate_3d, allocate_4d, allocate_5d, allocate_6d
    module procedure allocate_7d, allocate_64, allocate_32_64, allocate_64_32
  end interface
  interface larder_free
    module procedure free_1d, free_2d, free_3d, free_4d, free_5d, free_6d, free_7d
  end interface
  interface larder_describe
    module procedure describe
  end interface
  interface larder_associate
    module procedure associate_shared
  end interface
  interface larder_map
    module procedure map
  end interface
  interface larder_to_device
    module procedure to_device
  end interface
  interface larder_to_host
    module procedure to_host
  end interface
  interface larder_get_field
    module procedure get_field
  end interface
  interface larder_reorder
    module procedure reorder
  end interface
  interface larder_create
    module procedure create_32, create_64
  end interface
  interface larder_read
    module procedure read_32, read_64
  end interface
  interface larder_write
    module procedure write_32, write_64
  end interface
  interface larder_next
    module procedure next
  end interface
  interface larder_field
    module procedure field
  end interface

contains

#include "pointers.inc"
#include "allocation.inc"
#include "paged.inc"
