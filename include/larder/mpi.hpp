#pragma once

#include <larder/larder.hpp>
#include <larder/mpi/ledger.hpp>
#include <larder/mpi/paged.hpp>

/// Larder on several ranks; link `Larder::mpi`.
///
/// Start MPI with `MPI_Init_thread` and `MPI_THREAD_FUNNELED`, and call these functions, and tile
/// loops on their Views, from that thread. With `MPI_THREAD_SERIALIZED` or more, any one thread at
/// a time will do. Larder's own threads never call MPI.
///
/// A collective function that fails on one rank throws on all. One that waits for another rank
/// throws `PagingError` after `LARDER_GENERATION_TIMEOUT`; end the job then, with `MPI_Abort`.
namespace larder::mpi {}
