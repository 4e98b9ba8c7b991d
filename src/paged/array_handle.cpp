#include <larder/paged/detail/array_handle.hpp>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::detail {
namespace {

// The most bytes that a page may have.
std::size_t page_limit(const std::string& name, const ArrayInfo& info, const Paging& paging) {
  const std::size_t frame_bytes = paging.cache ? paging.cache.page_bytes() : Array::largest_page;
  const std::vector<std::size_t>& page = paging.page_shape;
  if (page.empty()) return std::min(paging.page_bytes, frame_bytes);
  const std::string subject = concat("the page_shape ", format_extents(page), " of ", quote(name));
  if (page.size() != info.shape.size() || page[0] == 0 ||
      !std::equal(page.begin() + 1, page.end(), info.shape.begin() + 1)) {
    throw UsageError(concat(subject, " must be one or more whole rows of its shape, ",
                            format_extents(info.shape)));
  }
  const std::size_t bytes = std::max(array_bytes(name, page, info.type.bytes), info.type.bytes);
  if (bytes > frame_bytes) {
    throw UsageError(
        concat(subject, " takes ", bytes, " bytes, but a frame has at most ", frame_bytes));
  }
  return bytes;
}

PagedArray& checked(const ArrayHandle& handle, Range range, const void* pointer) {
  PagedArray& array = handle.array();
  array.check();
  if (!array.geometry().contains(range)) array.refuse(Trouble::out_of_bounds, range);
  if (pointer == nullptr && range.size() != 0) {
    throw UsageError(concat("paged View ", quote(array.name()), ": the host pointer is null"));
  }
  return array;
}

}  // namespace

ArrayHandle::ArrayHandle(PagedArray* array) : array_(array), state_(array->state()) { retain(); }

ArrayHandle ArrayHandle::create(const ViewKind& kind, const Store& store, const std::string& name,
                                std::vector<std::size_t> shape, const Paging& paging,
                                std::span<const std::byte> fill) {
  Array::Plan plan{.name = name,
                   .info = {kind.type, std::move(shape)},
                   .fill = {fill.begin(), fill.end()},
                   .tiers = store.tiers()};
  plan.page_bytes = page_limit(name, plan.info, paging);
  return ArrayHandle(new PagedArray(std::move(plan), name, kind.where, paging));
}

ArrayHandle ArrayHandle::open_file(const ViewKind& kind, const Store* store,
                                   const std::string& name, const std::filesystem::path& path,
                                   const FileOptions& options, const Paging& paging) {
  Array::Plan plan{
      .name = name, .info = {}, .source = open_reader(path, kind.type, kind.rank, options)};
  plan.info = plan.source->info();
  plan.info.shape.resize(kind.rank, 1);
  plan.page_bytes = page_limit(name, plan.info, paging);
  if (store != nullptr) {
    plan.tiers = store->tiers();
  } else if (!kind.read_only) {
    plan.tiers = Store::temporary().tiers();
  }
  // A file's folders are no shelves.
  const std::string label = store != nullptr ? name : path.filename().native();
  return ArrayHandle(new PagedArray(std::move(plan), label, kind.where, paging));
}

void ArrayHandle::retain() const noexcept {
  if (array_ != nullptr) array_->retain();
}

void ArrayHandle::release() const noexcept {
  if (array_ != nullptr && array_->release()) delete array_;
}

PagedArray& ArrayHandle::array() const {
  if (array_ == nullptr) throw UsageError("this PagedView was never created or opened");
  if (!array_->is_open()) {
    throw UsageError(concat("paged View ", quote(label()), " was closed by Kokkos::finalize"));
  }
  return *array_;
}

const Geometry& ArrayHandle::geometry() const { return array().geometry(); }

const std::vector<std::size_t>& ArrayHandle::shape() const {
  return array().traffic().array().info().shape;
}

std::string ArrayHandle::label() const { return array_ != nullptr ? array_->name() : ""; }

std::size_t ArrayHandle::frames() const { return array().cache().plan().frames; }

void ArrayHandle::read(Range range, void* out) const {
  checked(*this, range, out).read(range, static_cast<std::byte*>(out));
}

void ArrayHandle::write(Range range, const void* in, bool read_only) const {
  if (read_only) array().refuse(Trouble::read_only, range);
  checked(*this, range, in).write(range, static_cast<const std::byte*>(in));
}

void ArrayHandle::check() const { array().check(); }

void ArrayHandle::sync() const { array().sync(); }

void ArrayHandle::save_file(const std::filesystem::path& path) const {
  check();
  const Geometry& pages = geometry();
  array_->traffic().array().save(path, [&](std::size_t page, std::span<std::byte> out) {
    const std::uint64_t begin = page * pages.page_elements;
    array_->read({begin, begin + out.size() / pages.element_bytes}, out.data());
  });
}

PagingStats ArrayHandle::stats() const {
  PagedArray& own = array();
  Kokkos::fence("larder::paged::stats");
  return own.stats();
}

}  // namespace larder::detail
