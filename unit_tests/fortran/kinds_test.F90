!> Each kind at each rank: allocated, checkpointed and paged.
subroutine test_kinds(folder)
  use, intrinsic :: iso_fortran_env
  use checks
  use larder
  implicit none
  character(*), intent(in) :: folder
  integer, parameter :: n(7) = [2, 3, 1, 2, 3, 2, 2], l(7) = [0, -2, 1, 5, -1, 7, -9]
  type(larder_store) :: store
  integer :: r
  call larder_open(store, "dir:" // folder)
#define SAME ==
#define ELEMENT integer(int8)
#define NAME "int8"
#define A -3_int8
#define B huge(0_int8)
#include "kind.inc"
#define ELEMENT integer(int16)
#define NAME "int16"
#define A -3_int16
#define B huge(0_int16)
#include "kind.inc"
#define ELEMENT integer(int32)
#define NAME "int32"
#define A -3_int32
#define B huge(0_int32)
#include "kind.inc"
#define ELEMENT integer(int64)
#define NAME "int64"
#define A -3_int64
#define B huge(0_int64)
#include "kind.inc"
#define ELEMENT real(real32)
#define NAME "real32"
#define A 1.5_real32
#define B -2.25_real32
#include "kind.inc"
#define ELEMENT complex(real32)
#define NAME "complex64"
#define A (1.5_real32, 1)
#define B (1.5_real32, -2)
#include "kind.inc"
#define ELEMENT real(real64)
#define NAME "real64"
#define A 1.5_real64
#define B -2.25_real64
#include "kind.inc"
#define ELEMENT complex(real64)
#define NAME "complex128"
#define A (1.5_real64, 1)
#define B (1.5_real64, -2)
#include "kind.inc"
#ifdef __GFC_REAL_16__
#define ELEMENT real(real128)
#define NAME "real128"
#define A 1.5_real128
#define B -2.25_real128
#include "kind.inc"
#define ELEMENT complex(real128)
#define NAME "complex256"
#define A (1.5_real128, 1)
#define B (1.5_real128, -2)
#include "kind.inc"
#endif
#undef SAME
#define SAME .eqv.
#define ELEMENT logical(1)
#define NAME "logical8"
#define A .false._1
#define B .true._1
#include "kind.inc"
#define ELEMENT logical(2)
#define NAME "logical16"
#define A .false._2
#define B .true._2
#include "kind.inc"
#define ELEMENT logical(4)
#define NAME "logical32"
#define A .false._4
#define B .true._4
#include "kind.inc"
#define ELEMENT logical(8)
#define NAME "logical64"
#define A .false._8
#define B .true._8
#include "kind.inc"
  call larder_close(store)
end subroutine
