! A module for each type, all from typed.inc, and then the module that programs use.

#if defined(__GFC_REAL_16__) || defined(__INTEL_COMPILER)
#define HAS_REAL128
#endif

#define ELEMENT integer(int8)
#define CODE int8_code
module larder_int8
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT integer(int16)
#define CODE int16_code
module larder_int16
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT integer(int32)
#define CODE int32_code
module larder_int32
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT integer(int64)
#define CODE int64_code
module larder_int64
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT real(real32)
#define CODE real32_code
module larder_real32
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT real(real64)
#define CODE real64_code
module larder_real64
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT complex(real32)
#define CODE complex64_code
module larder_complex64
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT complex(real64)
#define CODE complex128_code
module larder_complex128
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT logical(c_bool)
#define CODE logical8_code
module larder_logical8
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT logical(2)
#define CODE logical16_code
module larder_logical16
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT logical(4)
#define CODE logical32_code
module larder_logical32
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT logical(8)
#define CODE logical64_code
module larder_logical64
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#ifdef HAS_REAL128
#define ELEMENT real(real128)
#define CODE real128_code
module larder_real128
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE

#define ELEMENT complex(real128)
#define CODE complex256_code
module larder_complex256
#include "typed.inc"
end module
#undef ELEMENT
#undef CODE
#endif

!> One pool, one ledger and one checkpoint with the C++ side. docs/fortran.md is the manual.
module larder
  use larder_bindings, only: larder_array, larder_host, larder_device, larder_unified, &
    larder_pinned, larder_ok, larder_usage_error, larder_out_of_memory, larder_format_error, &
    larder_store_error, larder_paging_error, larder_other_error, larder_text, larder_json, &
    larder_html, larder_reads, larder_writes, larder_updates
  use larder_checkpoints, only: larder_checkpoint_field, larder_pending, larder_field, &
    larder_checkpoint, larder_wait, larder_restore, larder_checkpoint_steps
  use larder_fields, only: larder_field_pool, larder_create
  use larder_ledger
  use larder_memory, only: larder_release
  use larder_stores, only: larder_store, larder_paged, larder_walk, larder_open, larder_sync, &
    larder_close, larder_shape, larder_page_shape
  use larder_int8
  use larder_int16
  use larder_int32
  use larder_int64
  use larder_real32
  use larder_real64
  use larder_complex64
  use larder_complex128
  use larder_logical8
  use larder_logical16
  use larder_logical32
  use larder_logical64
#ifdef HAS_REAL128
  use larder_real128
  use larder_complex256
#endif
  implicit none
end module
