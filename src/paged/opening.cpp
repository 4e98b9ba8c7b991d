// Making a paged View: which pages it gets, and over which array.

#include <cmath>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>
#include <larder/paged/detail/array_handle.hpp>

#include "array/io/export.hpp"
#include "core/text.hpp"
#include "paged/distributed/shared_array.hpp"
#include "paged/paged_array.hpp"
#include "spaces/pools.hpp"
#include "store/home/s3_module.hpp"
#include "store/packing/packers.hpp"

namespace larder::detail {
namespace {

std::size_t largest_frame(const Paging& paging) {
  return paging.cache ? paging.cache.page_bytes() : largest_page;
}

// A page is no larger than one read needs, unless that would make it too small to be worth a file.
Axes page_for_reads(const std::string& name, const ArrayInfo& info, const Axes& order,
                    const std::vector<std::size_t>& together, std::size_t limit) {
  constexpr std::size_t least_page = 16 * KiB;
  Axes read = Axes::all(order.size(), 1);
  for (const std::size_t axis : together) {
    if (axis >= read.size()) {
      throw UsageError(concat("read_together names axis ", axis, " of ", quote(name),
                              ", which has ", read.size(), " axes"));
    }
    // One that is empty is yet to be appended to.
    read[axis] = info.shape[axis] != 0 ? info.shape[axis] : 256;
  }
  Axes page = choose_page_shape(read, order, info.type.bytes, limit);
  page[order[0]] = std::min(page[order[0]], read[order[0]]);
  for (std::size_t place = order.size(); place-- > 0;) {
    const std::size_t times =
        std::max<std::size_t>(std::min(least_page, limit) / info.type.bytes / page.product(), 1);
    const std::size_t axis = order[place];
    page[axis] = std::min(page[axis] * times, std::max(info.shape[axis], page[axis]));
  }
  return page;
}

// `stored` is the paging of an array that exists. A View keeps its tiles, or its rows if no size
// was asked for, so that it reads each stored page once.
Grid grid_for(const std::string& name, const ArrayInfo& info, const ViewKind& kind,
              const Paging& paging, const Grid* stored = nullptr) {
  const std::size_t element = info.type.bytes;
  require_shape(name, kind, info.shape);
  const Axes order = kind.left ? fortran_order(kind.rank) : c_order(kind.rank);
  if (!paging.page_shape.empty()) {
    if (!paging.read_together.empty())
      throw UsageError(concat("the Paging of ", quote(name),
                              " has both page_shape and read_together; choose one"));
    const std::string subject = "the page_shape of " + quote(name);
    std::vector<std::size_t> extents = paging.page_shape;
    for (std::size_t axis = 0; axis < std::min(extents.size(), kind.rank); ++axis) {
      if (info.shape[axis] == 0) extents[axis] = std::max<std::size_t>(extents[axis], 1);
    }
    const Axes page = checked_extents(extents, kind.rank, subject);
    const std::size_t bytes = array_bytes(name, page, element);
    if (bytes <= largest_frame(paging)) return {info.shape, page, order, element};
    throw UsageError(concat(subject, ", ", format_extents(page), ", takes ", bytes,
                            " bytes, but a frame has at most ", largest_frame(paging)));
  }
  const std::size_t limit = std::min(paging.page_bytes, largest_frame(paging));
  if (limit < element) {
    throw UsageError(concat("a page of ", quote(name), " must hold a whole element of ", element,
                            " bytes, but page_bytes is ", limit, "; raise Paging::page_bytes"));
  }
  if (!paging.read_together.empty())
    return {info.shape, page_for_reads(name, info, order, paging.read_together, limit), order,
            element};
  if (stored != nullptr && stored->page_bytes() <= limit &&
      (!stored->has_whole_rows() || paging.page_bytes == Paging().page_bytes)) {
    const bool suits = stored->order() == order || !stored->has_whole_rows();
    if (suits) return {info.shape, stored->page_shape(), order, element};
  }
  return {info.shape, choose_page_shape(info.shape, order, element, limit), order, element};
}

ArraySpec spec_for(const std::string& name, const ViewKind& kind, const Grid& pages,
                   const Paging& paging, Annotations annotations = {}) {
  annotations.element_name = kind.element_name;
  // An array that starts empty is to be appended to, so its pages keep their length.
  Axes page = pages.clipped().page_shape();
  if (const std::size_t slowest = pages.order()[0]; pages.shape()[slowest] == 0)
    page[slowest] = pages.page_shape()[slowest];
  const Grid clipped(pages.shape(), page, pages.order(), pages.element());
  return {kind.type,
          clipped,
          {},
          paging.compression,
          checked_shard_shape(paging.shard_shape, clipped, name),
          paging.nested_keys,
          std::move(annotations)};
}

void require_same_element(const Annotations& stored, const ViewKind& kind,
                          const std::string& name) {
  if (const auto mismatch = element_mismatch(stored, kind.element_name))
    throw FormatError(concat("cannot open ", quote(name), ": ", *mismatch));
}

void require_tolerance(const std::string& name, ElementType type, double tolerance) {
  if (!(tolerance >= 0) || std::isinf(tolerance)) {
    throw UsageError(concat("the tolerance of ", quote(name), " is ", tolerance,
                            "; give a finite error that is not negative, or 0 for none"));
  }
  if (tolerance > 0 && type != element_type_of<float>() && type != element_type_of<double>()) {
    throw UsageError(concat(quote(name), " holds ", type.name(),
                            ", but a tolerance is for float and double; leave it at 0"));
  }
}

PagedArray* page(const std::function<std::shared_ptr<Array>()>& make, const std::string& name,
                 const std::string& label, const ViewKind& kind, const Grid& pages,
                 const Paging& paging) {
  pools();
  require_tolerance(name, kind.type, paging.tolerance);
  auto array = std::make_unique<PagedArray>(
      make, pages, label, cache_for(name, label, kind.where, pages.page_bytes(), paging));
  if (const Tiers* const tiers = array->array().tiers();
      paging.tolerance > 0 && tiers != nullptr && tiers->packs()) {
    if (!has_rounding())
      warn_once("this Larder was built without zfp, so a tolerance saves no memory");
    array->traffic().set_tolerance(paging.tolerance);
  }
  if (const Cache& cache = array->cache(); paging.map_file && !cache.has_mailbox())
    array->traffic().lender().allow(pages, cache.plan().frames * cache.plan().frame_bytes);
  return array.release();
}

PagedArray* page_over(const std::shared_ptr<Reader>& source, const Store* store,
                      const std::string& name, const std::string& label, const ViewKind& kind,
                      const Paging& paging) {
  require_same_element(source->annotations(), kind, name);
  const Grid pages = grid_for(name, source->info(), kind, paging);
  const auto make = [&] {
    if (store == nullptr && kind.read_only) return Array::over(name, pages, source);
    return Array::create((store != nullptr ? *store : Store::temporary()).tiers(), name,
                         spec_for(name, kind, pages, paging, source->annotations()), source);
  };
  return page(make, name, label, kind, pages, paging);
}

}  // namespace

void require_shape(const std::string& name, const ViewKind& kind, const Axes& shape) {
  array_bytes(name, {shape.begin(), shape.end()}, kind.type.bytes);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (kind.fixed_extents[axis] == 0 || kind.fixed_extents[axis] == shape[axis]) continue;
    throw UsageError(concat(quote(name), " has the shape ", format_extents(shape),
                            ", but the type of its View fixes axis ", axis, " at ",
                            kind.fixed_extents[axis]));
  }
}

ArrayHandle ArrayHandle::create_anonymous(const ViewKind& kind, std::string_view label,
                                          std::vector<std::size_t> shape, bool takes_memory_now) {
  pools();
  const std::string name(label);
  const std::shared_ptr<Cache> cache = elastic_cache_for(name, kind.where, kind.type.bytes);
  const Paging paging{.page_bytes = cache->plan().frame_bytes};
  const Grid pages = grid_for(name, {kind.type, std::move(shape)}, kind, paging);
  const auto make = [&] {
    return Array::create_anonymous(Store::temporary().tiers(), name,
                                   spec_for(name, kind, pages, paging));
  };
  const ArrayHandle handle(new PagedArray(make, pages, name, cache));
  if (takes_memory_now) handle.array_->residence().start_as_zeros();
  return handle;
}

ArrayHandle ArrayHandle::create(const ViewKind& kind, const Store& store, const std::string& name,
                                std::vector<std::size_t> shape, const Paging& paging,
                                std::span<const std::byte> fill) {
  const Grid pages = grid_for(name, {kind.type, std::move(shape)}, kind, paging);
  ArraySpec spec = spec_for(name, kind, pages, paging);
  spec.fill.assign(fill.begin(), fill.end());
  return ArrayHandle(page([&] { return Array::create(store.tiers(), name, spec); }, name, name,
                          kind, pages, paging));
}

ArrayHandle ArrayHandle::open(const ViewKind& kind, const Store& store, const std::string& name,
                              const Paging& paging, Pages wanted) {
  const std::shared_ptr<Array> array = Array::open(store.tiers(), name);
  fit_reader(make_array_reader(*array), quote(name), kind.type, kind.rank, {}, Convertible::no);
  require_same_element(array->spec().annotations, kind, name);
  if (!kind.read_only) array->require_encodable();
  const Grid pages = grid_for(name, array->info(), kind, paging,
                              wanted == Pages::as_asked ? nullptr : &array->grid());
  return ArrayHandle(page([&] { return array; }, name, name, kind, pages, paging));
}

ArrayHandle ArrayHandle::open_file(const ViewKind& kind, const Store* store,
                                   const std::string& name, const std::filesystem::path& path,
                                   const FileOptions& options, const Paging& paging) {
  FileOptions typed = options;
  if (!typed.shape.empty() && typed.type.bytes == 0) typed.type = kind.type;
  const auto source = fit_reader(detail::open_reader(path, typed, Reading::in_any_order, warn_once),
                                 quote(path.native()), kind.type, kind.rank, options);
  // A file's folders are no shelves.
  const std::string label =
      store != nullptr ? name
                       : (path.has_filename() ? path : path.parent_path()).filename().native();
  const ArrayHandle handle(page_over(source, store, name, label, kind, paging));
  handle.array_->source = is_s3_url(path.native())
                              ? std::filesystem::path(S3Address::parse(path.native()).url())
                              : std::filesystem::absolute(path);
  return handle;
}

ArrayHandle ArrayHandle::open_reader(const ViewKind& kind, const Store* store,
                                     const std::string& name,
                                     std::shared_ptr<const ArrayReader> reader,
                                     const Paging& paging) {
  if (!reader) throw UsageError(concat("the reader of ", quote(name), " is null"));
  const auto source = fit_reader(adapt_reader(std::move(reader), quote(name)), quote(name),
                                 kind.type, kind.rank, {}, Convertible::no);
  return ArrayHandle(page_over(source, store, name, name, kind, paging));
}

ArrayHandle ArrayHandle::snapshot(const std::string& name) const {
  PagedArray& own = array();
  detail::require_unshared(own, "take a snapshot of", "use mpi::checkpoint");
  own.require_sound();
  own.flush();
  const ArrayHandle handle(new PagedArray([&] { return own.array().snapshot(name); },
                                          own.traffic().grid(), name, own.shared_cache()));
  handle.array_->source = own.source;
  handle.array_->traffic().set_tolerance(own.traffic().tolerance());
  return handle;
}

}  // namespace larder::detail
