#include <larder/mpi/paged.hpp>

#include <larder/core/settings.hpp>

#include "core/text.hpp"
#include "mpi/communicator.hpp"
#include "paged/checkpoints/checkpoint.hpp"
#include "paged/distributed/shared_array.hpp"
#include "paged/paged_array.hpp"
#include "store/home/lock_trial.hpp"

namespace larder::detail {
namespace {

std::string describe_call(const ViewKind& kind, const Store& store, const std::string& name) {
  return concat(kind.read_only ? "a const View " : "a View ", quote(name), " of ", kind.type.name(),
                kind.left ? " in LayoutLeft" : "", store.has_home() ? ", a home" : ", no home",
                settings().halos == Halos::home ? ", LARDER_HALOS=home" : "");
}

void require_same_pages(Communicator& ranks, std::string_view purpose, const ArrayHandle& view) {
  const Array& array = view.array().array();
  ranks.require_same(
      purpose, concat("the shape ", format_extents(view.shape()), " in pages of ",
                      format_extents(view.array().traffic().grid().clipped().page_shape()),
                      ", with a fill value whose checksum is ", crc32c_of(array.spec().fill)));
}

// What a const View reads of others' boxes does not change, so it comes from the home, once.
Share share_of(const std::shared_ptr<Communicator>& ranks, const ViewKind& kind,
               const ArrayHandle& view) {
  const Partition partition(view.array().traffic().grid(), ranks->size());
  Share share{partition, ranks, partition.box_of(ranks->rank())};
  const bool has_home = view.array().array().home() != nullptr;
  if (settings().halos == Halos::home && !has_home)
    throw UsageError("LARDER_HALOS=home needs a store with a home, such as dir:FOLDER");
  if (!has_home || (settings().halos == Halos::mpi && !kind.read_only))
    share.channel = ranks->open_channel();
  return share;
}

const Share& share_in(const ArrayHandle& view) {
  if (const Share* const share = view.array().share()) return *share;
  throw UsageError(concat("paged View ", quote(view.label()),
                          " is one process's; make it with mpi::create or mpi::open"));
}

}  // namespace

ArrayHandle create_together(MPI_Comm comm, const ViewKind& kind, const Store& store,
                            const std::string& name, const std::vector<std::size_t>& shape,
                            const Paging& paging, std::span<const std::byte> fill) {
  const std::shared_ptr<Communicator> ranks = Communicator::of(comm);
  const std::string purpose = "mpi::create of " + quote(name);
  ranks->require_same(
      purpose, concat(describe_call(kind, store, name), ", the shape ", format_extents(shape),
                      " and a fill value whose checksum is ", crc32c_of(fill)));
  if (store.has_home()) try_locks_together(*ranks, purpose, *store.tiers()->home());
  const bool creates = ranks->is_first() || !store.has_home();
  ArrayHandle view;
  try {
    ranks->together(purpose, [&] {
      if (creates) view = ArrayHandle::create(kind, store, name, shape, paging, fill);
    });
    ranks->together(purpose, [&] {
      if (creates) return;
      if (!Array::exists(*store.tiers(), name))
        throw UsageError("it does not see what rank 0 has made; every rank needs the same home");
      view = ArrayHandle::open(kind, store, name, paging, ArrayHandle::Pages::as_asked);
    });
    require_same_pages(*ranks, purpose, view);
    Share share = share_of(ranks, kind, view);
    if (!store.has_home()) view.array().array().keep_only(share.box);
    view.array().set_share(std::move(share));
  } catch (const std::exception&) {
    const bool has_made_it = creates && view.state() != nullptr;
    view = {};
    ranks->together(purpose, [&] {
      if (has_made_it) store.erase(name);
    });
    throw;
  }
  return view;
}

ArrayHandle open_together(MPI_Comm comm, const ViewKind& kind, const Store& store,
                          const std::string& name, const Paging& paging) {
  const std::shared_ptr<Communicator> ranks = Communicator::of(comm);
  const std::string purpose = "mpi::open of " + quote(name);
  ranks->require_same(purpose, describe_call(kind, store, name));
  if (store.has_home() && !kind.read_only)
    try_locks_together(*ranks, purpose, *store.tiers()->home());
  ArrayHandle view;
  ranks->together(purpose, [&] { view = ArrayHandle::open(kind, store, name, paging); });
  require_same_pages(*ranks, purpose, view);
  Share share = share_of(ranks, kind, view);
  ranks->together(purpose, [&] {
    const Array& array = view.array().array();
    if (store.has_home()) return array.refresh();
    if (array.kept().value_or(array.grid().whole()) == share.box) return;
    throw UsageError(
        "without a home, it opens only on the ranks and in the pages that it was created with");
  });
  view.array().set_share(std::move(share));
  return view;
}

void sync_together(const ArrayHandle& view) {
  share_in(view).ranks->together("mpi::sync of " + quote(view.label()), [&] { view.sync(); });
  view.array().array().refresh();
}

void forget_together(const ArrayHandle& view) {
  detail::forget_generations(view.array(), *share_in(view).ranks,
                             "mpi::forget_generations of " + quote(view.label()));
}

Section owned_section(const ArrayHandle& view) { return share_in(view).box; }

}  // namespace larder::detail

namespace larder::mpi {

void checkpoint(MPI_Comm comm, const Store& store, const std::string& name, std::int64_t step,
                const std::vector<CheckpointField>& fields, const CheckpointOptions& options) {
  detail::checkpoint_together(*detail::Communicator::of(comm), store, name, step, fields, options);
}

PendingCheckpoint checkpoint_async(MPI_Comm comm, const Store& store, const std::string& name,
                                   std::int64_t step, const std::vector<CheckpointField>& fields,
                                   const CheckpointOptions& options) {
  return detail::checkpoint_in_background(detail::Communicator::of(comm), store, name, step, fields,
                                          options);
}

std::optional<std::int64_t> restore(MPI_Comm comm, const Store& store, const std::string& name,
                                    const std::vector<CheckpointField>& fields,
                                    std::optional<std::int64_t> step) {
  return detail::restore_together(*detail::Communicator::of(comm), store, name, fields, step);
}

}  // namespace larder::mpi
