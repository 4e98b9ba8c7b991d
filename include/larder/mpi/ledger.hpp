#pragma once

#include <larder/ledger/merged_report.hpp>
#include <larder/mpi/detail/collectives.hpp>
#include <larder/spaces/views.hpp>

namespace larder::mpi {

/// Collective: `larder::make_view`, with this rank's extents. The ledger also gets the bytes that
/// all ranks took together. If one rank cannot allocate, every rank throws `OutOfMemory`, and none
/// keeps its part.
template <class View, class Properties, class... Extents>
View make_view(MPI_Comm comm, const Properties& properties, const Extents&... extents) {
  View view;
  const std::size_t global_bytes =
      detail::allocate_together(comm, detail::label_in(properties), [&] {
        view = larder::make_view<View>(properties, extents...);
        return view.span() * sizeof(typename View::value_type);
      });
  detail::note_extents(view, global_bytes);
  return view;
}

/// Collective: the ledgers of all ranks, on every rank.
MergedReport take_report(MPI_Comm comm);

/// Collective: rank 0 writes the merged report to `out`, or to a `.txt`, `.json` or `.html` file.
void report(MPI_Comm comm, std::ostream& out, ReportFormat format = ReportFormat::text);
void save_report(MPI_Comm comm, const std::filesystem::path& path);

}  // namespace larder::mpi
