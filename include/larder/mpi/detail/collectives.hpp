#pragma once

#include <mpi.h>

#include <functional>

#include <larder/paged/detail/array_handle.hpp>

namespace larder::detail {

ArrayHandle create_together(MPI_Comm comm, const ViewKind& kind, const Store& store,
                            const std::string& name, const std::vector<std::size_t>& shape,
                            const Paging& paging, std::span<const std::byte> fill);
ArrayHandle open_together(MPI_Comm comm, const ViewKind& kind, const Store& store,
                          const std::string& name, const Paging& paging);
void sync_together(const ArrayHandle& view);
void forget_together(const ArrayHandle& view);
Section owned_section(const ArrayHandle& view);

/// `allocate` returns the bytes that it took. This returns their sum over the ranks.
std::size_t allocate_together(MPI_Comm comm, std::string_view label,
                              const std::function<std::size_t()>& allocate);

}  // namespace larder::detail
