#pragma once

// Kokkos's records of its own spaces, compiled again. Kokkos compiles them in one object with the
// space's allocator, where the linker cannot redirect their calls to it. They are weak symbols
// there, so these copies take their place. Only Larder::autopool includes this part of the adapter.

#include <Kokkos_Core.hpp>

#define KOKKOS_IMPL_PUBLIC_INCLUDE
#include <impl/Kokkos_SharedAlloc_timpl.hpp>
#undef KOKKOS_IMPL_PUBLIC_INCLUDE

#include "backend/stock_devices.hpp"

#define LARDER_WRITTEN_RECORD(Space) \
  template class Kokkos::Impl::SharedAllocationRecordCommon<Kokkos::Space>;
#define LARDER_COPIED_RECORD(Space) \
  template class Kokkos::Impl::HostInaccessibleSharedAllocationRecordCommon<Kokkos::Space>;

LARDER_WRITTEN_RECORD(HostSpace)
LARDER_DEVICE_RECORDS(LARDER_WRITTEN_RECORD, LARDER_COPIED_RECORD)
