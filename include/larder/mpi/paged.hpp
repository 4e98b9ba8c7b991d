#pragma once

#include <larder/mpi/detail/collectives.hpp>
#include <larder/paged/checkpoint.hpp>

namespace larder::mpi {

/// Collective: `View::create`, for one array that all ranks share. Each rank has a store and a
/// cache of its own, and the stores have one home. Without a home, a rank can reach only its own
/// box and that box's halo. Throws `UsageError` if the ranks' arguments differ.
template <class View>
View create(MPI_Comm comm, const Store& store, const std::string& name,
            const detail::Shape<View::rank()>& shape, const Paging& paging = {},
            const typename View::non_const_value_type& fill = {}) {
  return detail::ViewAccess::wrap<View>(detail::create_together(
      comm, detail::ViewAccess::kind<View>(), store, name,
      {shape.extents.begin(), shape.extents.end()}, paging, std::as_bytes(std::span(&fill, 1))));
}

/// Collective: `View::open`, on any number of ranks, whatever number wrote the array.
template <class View>
View open(MPI_Comm comm, const Store& store, const std::string& name, const Paging& paging = {}) {
  return detail::ViewAccess::wrap<View>(
      detail::open_together(comm, detail::ViewAccess::kind<View>(), store, name, paging));
}

/// This rank's box of whole pages, which is empty if it has none. Views of one shape, page shape
/// and layout have the same boxes.
///
/// A loop over this box, or a part of it, that reads a halo exchanges it with the neighbouring
/// ranks, which must run the same loop. Throws `UsageError` for a View that `create` or `open` did
/// not make.
template <class... Parameters>
auto owned(const PagedView<Parameters...>& view) {
  return detail::box_of<PagedView<Parameters...>::rank()>(detail::owned_section(view.handle()));
}

/// Collective: each rank's `view.sync()`, after which every rank reads what any of them wrote.
template <class... Parameters>
void sync(const PagedView<Parameters...>& view) {
  detail::sync_together(view.handle());
}

/// Collective: makes every element's generation zero, for a run that goes back in time. `restore`
/// does that for the fields that it loads.
template <class... Parameters>
void forget_generations(const PagedView<Parameters...>& view) {
  detail::forget_together(view.handle());
}

/// Collective: `larder::checkpoint`, of all ranks or of none. Each rank saves its own box of the
/// paged Views, which must be from `create` or `open`. An ordinary View or a scalar is saved once,
/// and must be the same on every rank.
void checkpoint(MPI_Comm comm, const Store& store, const std::string& name, std::int64_t step,
                const std::vector<CheckpointField>& fields, const CheckpointOptions& options = {});

/// Collective: `larder::checkpoint_async`. Each rank saves its part in the background, and the
/// checkpoint exists once all have met again: in the result's `wait` or destructor, which are
/// collective, or in their next checkpoint or `restore`. Until then a rank writes only its own box.
[[nodiscard]] PendingCheckpoint checkpoint_async(MPI_Comm comm, const Store& store,
                                                 const std::string& name, std::int64_t step,
                                                 const std::vector<CheckpointField>& fields,
                                                 const CheckpointOptions& options = {});

/// Collective: `larder::restore`, on any number of ranks. Each loads its own box of the Views from
/// `create` or `open`, and all of any other field. No rank changes a field until all have checked
/// theirs.
std::optional<std::int64_t> restore(MPI_Comm comm, const Store& store, const std::string& name,
                                    const std::vector<CheckpointField>& fields,
                                    std::optional<std::int64_t> step = std::nullopt);

}  // namespace larder::mpi
