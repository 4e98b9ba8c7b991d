/// \file
/// Larder for C99 and later; link `Larder::c`. docs/c.md is the manual.
///
/// A call returns `LARDER_OK`, or else leaves its outputs as they were and a message for
/// `larder_last_error`. No exception leaves it. Any thread may call, but a walk serves one at a
/// time. Indices start at 0, and a box runs from `begin` up to `end`.
#ifndef LARDER_LARDER_H
#define LARDER_LARDER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The most axes of an array.
#define LARDER_MOST_AXES 8
/// The budget that is not set.
#define LARDER_UNLIMITED SIZE_MAX

/// What a call returns.
enum larder_status {
  LARDER_OK,
  LARDER_USAGE_ERROR,    ///< An argument or an order of calls that cannot work.
  LARDER_OUT_OF_MEMORY,  ///< A budget, a limit or the memory itself refused.
  LARDER_FORMAT_ERROR,   ///< Stored data is damaged, or is not what was asked for.
  LARDER_STORE_ERROR,    ///< A store is full, or a file operation failed.
  LARDER_PAGING_ERROR,   ///< A paged array could not be read or written.
  LARDER_OTHER_ERROR
};

/// The four places of the pool and the ledger.
enum larder_place { LARDER_HOST, LARDER_DEVICE, LARDER_UNIFIED, LARDER_PINNED };

/// The types of elements. The numbers count bits.
enum larder_type {
  LARDER_INT8 = 1,
  LARDER_INT16,
  LARDER_INT32,
  LARDER_INT64,
  LARDER_UINT8,
  LARDER_UINT16,
  LARDER_UINT32,
  LARDER_UINT64,
  LARDER_FLOAT32,
  LARDER_FLOAT64,
  LARDER_COMPLEX64,
  LARDER_COMPLEX128,
  LARDER_BOOL,
  LARDER_LOGICAL16,  ///< Fortran's wider logicals are stored as `LARDER_BOOL`.
  LARDER_LOGICAL32,
  LARDER_LOGICAL64,
  LARDER_FLOAT128,  ///< Zarr has no name for the last two, so they are stored as raw bytes.
  LARDER_COMPLEX256
};

/// Whether the last index or the first is the fastest.
enum larder_order { LARDER_C_ORDER, LARDER_FORTRAN_ORDER };

/// The formats of a report.
enum larder_format { LARDER_TEXT, LARDER_JSON, LARDER_HTML };

/// What a walk does with its windows.
enum larder_access { LARDER_READS = 1, LARDER_WRITES, LARDER_UPDATES };

// Handles. One that has been closed is refused, and the end of Kokkos closes all that are left.
typedef struct larder_owner larder_owner;
typedef struct larder_store larder_store;
typedef struct larder_paged larder_paged;
typedef struct larder_walk larder_walk;
typedef struct larder_pending larder_pending;

/// Elements in memory, whoever allocated them.
typedef struct larder_array {
  void* data;           ///< The element whose indices are all zero.
  larder_owner* owner;  ///< Null, unless `larder::share` made this.
  int type;
  int place;
  int rank;
  int64_t shape[LARDER_MOST_AXES];
  int64_t strides[LARDER_MOST_AXES];  ///< In bytes, of either sign.
} larder_array;

/// What a shelf and all those under it hold in one place.
typedef struct larder_usage {
  size_t live;
  size_t peak;
  size_t count;
  size_t budget;
} larder_usage;

/// A solver's fields, in one shape for each direction, as `larder::FieldPool` has them.
typedef struct larder_field_pool {
  const char* name;
  int directions;
  const int64_t* shapes;  ///< Three extents for each direction.
} larder_field_pool;

/// A part of a checkpoint: `paged` or, if that is null, `array`. A scalar has rank 0.
typedef struct larder_field {
  const char* name;
  larder_array array;
  larder_paged* paged;
} larder_field;

/// The message of this thread's last failure, which stays until its next. Never null.
const char* larder_last_error(void);

/// Starts Kokkos, unless it runs already. Calls nest.
int larder_initialize(void);
/// Ends Kokkos, if this matches the `larder_initialize` that started it.
int larder_finalize(void);

/// Undefined bytes on the shelf that `label` names. Zero bytes give a null pointer.
int larder_allocate(const char* label, size_t bytes, int place, void** data);
/// The same for a dense array. Reports show its type.
int larder_allocate_array(const char* label, int type, int rank, const int64_t* shape, int order,
                          int place, larder_array* array);
/// Takes null, too. It may follow `larder_finalize`.
int larder_free(void* data);
/// Waits for all of Kokkos's kernels.
int larder_fence(void);
/// Gives the pools' unused memory back. `bytes` may be null.
int larder_trim(size_t* bytes);

/// Describes a dense array of the caller's.
int larder_describe(void* data, int type, int rank, const int64_t* shape, int order, int place,
                    larder_array* array);
/// Copies between arrays of one type and shape that do not overlap, in any places. Fences.
int larder_copy(const larder_array* to, const larder_array* from);
/// Allocates a dense copy of `host` on the device, for `larder_free` to free. Fences.
int larder_map(const char* label, const larder_array* host, int order, larder_array* device);
/// Lets go of the View behind an array from `larder::share`, and clears the array.
int larder_release(larder_array* array);

/// An undefined field in Fortran's order, on the pool's shelf, for `larder_free` to free.
int larder_get_field(const larder_field_pool* pool, const char* label, int type, int direction,
                     int place, larder_array* field);
/// Copies each point of the grid between two fields that kernels can reach. Fences.
int larder_reorder(const larder_field_pool* pool, const larder_array* to, int to_direction,
                   const larder_array* from, int from_direction);

/// Until the matching pop, this thread's allocations go under `path`, those of C++ too.
int larder_push_shelf(const char* path);
int larder_pop_shelf(void);
/// The empty path is the root.
int larder_shelf_usage(const char* path, int place, larder_usage* usage);
/// Refuses an allocation that would take the shelf's live bytes past `bytes`.
int larder_set_budget(const char* path, int place, size_t bytes);
/// The text stays until this thread's next report.
int larder_report(int format, const char** text);
/// In the format that the ending names: `.txt`, `.json` or `.html`.
int larder_save_report(const char* path);

/// `tiers` is a list such as `ram:8GiB, dir:/lustre/run7`, or null for a temporary store.
int larder_store_open(const char* tiers, larder_store** store);
/// Makes all of it durable, if it has a home.
int larder_store_sync(larder_store* store);
/// Syncs, and stays open if that fails. Its paged arrays go on working. Takes null.
int larder_store_close(larder_store* store);

/// `page_shape` may be null, for pages of up to 1 MiB. `fill` is one element, or null for zero.
int larder_paged_create(larder_store* store, const char* name, int type, int rank,
                        const int64_t* shape, int order, const int64_t* page_shape,
                        const void* fill, larder_paged** paged);
int larder_paged_open(larder_store* store, const char* name, larder_paged** paged);
/// Any output may be null. The shapes need room for `LARDER_MOST_AXES`.
int larder_paged_info(larder_paged* paged, int* type, int* rank, int64_t* shape,
                      int64_t* page_shape);
/// `values` has the array's type and the box's extents, but either may leave out extents of 1.
/// A null `begin` is the array's first corner, and a null `end` its last.
int larder_paged_read(larder_paged* paged, const int64_t* begin, const int64_t* end,
                      const larder_array* values);
int larder_paged_write(larder_paged* paged, const int64_t* begin, const int64_t* end,
                       const larder_array* values);
int larder_paged_sync(larder_paged* paged);
/// Syncs, and stays open if that fails. Takes null.
int larder_paged_close(larder_paged* paged);

/// A walk shows each element once, in dense windows in host memory. A null `window_shape` is the
/// page's. The windows of `LARDER_WRITES` start as zeros.
int larder_walk_open(larder_paged* paged, int access, int order, const int64_t* window_shape,
                     larder_walk** walk);
/// Stores the last window, and gives the next, whose first corner goes in `begin`. After the last
/// one, `window->data` is null. If storing fails, the last window stays.
int larder_walk_next(larder_walk* walk, int type, larder_array* window, int64_t* begin);
/// Stores the last window, and stays open if that fails. Takes null.
int larder_walk_close(larder_walk* walk);

/// Saves all of the fields in the store's home, or none, and keeps the `keep` latest. Fences.
/// Unless `pending` is null, it goes on in the background once the values are safe from writes.
int larder_checkpoint(larder_store* store, const char* name, int64_t step,
                      const larder_field* fields, size_t count, size_t keep,
                      larder_pending** pending);
/// Returns once the checkpoint is durable, or with its failure, and closes the handle. Takes null.
int larder_wait(larder_pending* pending);
/// Loads the checkpoint of the step `*at` or, if `at` is null, the latest. Every type, shape and
/// checksum is checked before any field changes. Finding none is a failure only if `found` is null.
/// `step` may be null. Fences.
int larder_restore(larder_store* store, const char* name, const larder_field* fields, size_t count,
                   const int64_t* at, int64_t* step, int* found);
/// Counts the steps that can be restored, and lists the first `room` of them, oldest first.
int larder_checkpoint_steps(larder_store* store, const char* name, int64_t* steps, size_t room,
                            size_t* count);

#ifdef __cplusplus
}
#endif

#endif
