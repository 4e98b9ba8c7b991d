#include <larder/paged/detail/array_handle.hpp>

#include <larder/core/error.hpp>
#include <larder/spaces/detail/kokkos_teams.hpp>

#include "array/io/export.hpp"
#include "core/text.hpp"
#include "paged/distributed/shared_array.hpp"
#include "paged/operations/slices.hpp"
#include "paged/registry.hpp"
#include "store/home/s3_module.hpp"

namespace larder::detail {
namespace {

PagedArray& checked(const ArrayHandle& handle, const void* pointer, std::size_t elements) {
  PagedArray& array = handle.array();
  if (pointer == nullptr && elements != 0) {
    throw UsageError(concat("paged View ", quote(array.name()), ": the host pointer is null"));
  }
  return array;
}

const Section& in_bounds(const PagedArray& array, const Section& section) {
  for (std::size_t axis = 0; axis < section.rank(); ++axis) {
    if (section.begin[axis] <= section.end[axis] &&
        section.end[axis] <= array.traffic().grid().shape()[axis])
      continue;
    array.refuse({Trouble::box_out_of_bounds, 0, no_page, section.begin[axis], section.end[axis]});
  }
  return section;
}

StridedSpan span_of(const PagedArray& array, const Section& section, const void* data,
                    const Axes& strides) {
  const Grid& grid = array.traffic().grid();
  StridedBox layout = StridedBox::dense(in_bounds(array, section), grid.order(), grid.element());
  for (std::size_t axis = 0; axis < strides.size(); ++axis)
    layout.strides[axis] = strides[axis] * grid.element();
  return {layout, static_cast<const std::byte*>(data)};
}

// A range in storage order is a few boxes: the rest of a row, whole rows, and the start of one.
std::vector<StridedSpan> spans_of(const PagedArray& array, const Selection& selection, Range range,
                                  const void* data) {
  const Section whole = Section::whole(selection.extents());
  if (range.begin > range.end || range.end > whole.size()) {
    array.refuse({Trouble::out_of_bounds, 0, no_page, range.begin, range.end});
  }
  const Grid& grid = array.traffic().grid();
  const Axes order = own_order(selection, grid.order());
  const Axes steps = StridedBox::dense(whole, order, 1).strides;
  std::vector<StridedSpan> spans;
  for (std::uint64_t at = range.begin; at != range.end; at += spans.back().section.size()) {
    Section section = whole;
    for (const std::size_t axis : order) {
      section.begin[axis] = at / steps[axis] % whole.end[axis];
      const std::size_t fit = at % steps[axis] == 0 ? (range.end - at) / steps[axis] : 0;
      section.end[axis] =
          std::min(section.begin[axis] + std::max<std::size_t>(fit, 1), whole.end[axis]);
      if (fit != 0) break;
    }
    spans.push_back(in_array(
        selection, {StridedBox::dense(section, order, grid.element()),
                    static_cast<const std::byte*>(data) + (at - range.begin) * grid.element()}));
  }
  return spans;
}

}  // namespace

ArrayHandle::ArrayHandle(PagedArray* array)
    : array_(array), state_(array->state()), role_(Role::owner) {
  array_->retain();
}

ArrayHandle::Role ArrayHandle::retain(PagedArray* array) noexcept {
  if (Binder::current() != nullptr) return Role::borrowed;
  array->retain();
  if (!is_launching()) return Role::owner;
  const LaunchSetAside launch;  // Writing a window back may take a kernel.
  array->prepare_for_pagers();
  return Role::owner_in_kernel;
}

void ArrayHandle::release(PagedArray* array, Role role) noexcept {
  if (role == Role::owner_in_kernel) array->end_launch();
  if (array->release()) delete array;
}

Window ArrayHandle::bind(const void* iteration, Selection* selection) const noexcept {
  return Binder::current()->bind(array_, iteration, selection);
}

void ArrayHandle::refuse_cut(std::size_t axis, std::int64_t first, std::int64_t end,
                             std::size_t extent, bool is_run) const {
  throw UsageError(concat(is_run ? concat('[', first, ", ", end, ')') : concat("the index ", first),
                          " is out of bounds on axis ", axis, " of ", quote(label()),
                          ", whose extent is ", extent));
}

Selection ArrayHandle::narrowed(Selection selection, const Section& own) const {
  for (std::size_t axis = 0; axis < own.rank(); ++axis) {
    if (own.begin[axis] > own.end[axis] || own.end[axis] > selection.extent(axis))
      refuse_cut(axis, lower(own, axis), upper(own, axis), selection.extent(axis), true);
  }
  const Section box = selection.in_array(own);
  std::ranges::copy(box.begin, selection.begin);
  std::ranges::copy(box.end, selection.end);
  return selection;
}

int ArrayHandle::use_count() const {
  return array_ != nullptr ? static_cast<int>(array_->references()) : 0;
}

void* ArrayHandle::refuse_index(std::span<const std::int64_t> index) const {
  const std::string message = concat(
      "the paged View ", quote(array().name()), " was indexed at ", format_index(index),
      " outside a loop that declares it; use larder::parallel_for or, on the host, read and write");
  if (role_ == Role::owner && !is_launching()) throw UsageError(message);
  registry().add_host_failure(*array_, message);
  thread_local Bytes decoy;
  decoy.resize(std::max(decoy.size(), array_->traffic().grid().element()));
  return decoy.data();
}

PagedArray& ArrayHandle::array() const {
  if (array_ == nullptr) throw UsageError("this PagedView was never created or opened");
  if (!array_->is_open()) {
    throw UsageError(concat("paged View ", quote(label()), " was closed by Kokkos::finalize"));
  }
  return *array_;
}

const Axes& ArrayHandle::shape() const { return array().traffic().grid().shape(); }

const Axes& ArrayHandle::page_shape() const { return array().traffic().grid().page_shape(); }

std::string ArrayHandle::label() const { return array_ != nullptr ? array_->name() : ""; }

std::size_t ArrayHandle::frames() const { return array().cache().plan().frames; }

void ArrayHandle::read(Range range, void* out) const {
  read(Selection::of(Section::whole(shape())), range, out);
}

void ArrayHandle::write(Range range, const void* in, bool read_only) const {
  write(Selection::of(Section::whole(shape())), range, in, read_only);
}

void ArrayHandle::read(const Selection& selection, Range range, void* out) const {
  check();
  for (const StridedSpan& span : spans_of(checked(*this, out, range.size()), selection, range, out))
    array_->read(span);
}

void ArrayHandle::write(const Selection& selection, Range range, const void* in,
                        bool read_only) const {
  if (read_only) array().refuse({Trouble::read_only});
  check();
  for (const StridedSpan& span : spans_of(checked(*this, in, range.size()), selection, range, in))
    array_->write(span);
}

void ArrayHandle::read(const Section& section, void* out, const Axes& strides) const {
  check();
  array_->read(span_of(checked(*this, out, section.size()), section, out, strides));
}

void ArrayHandle::write(const Section& section, const void* in, bool read_only,
                        const Axes& strides) const {
  if (read_only) array().refuse({Trouble::read_only});
  check();
  array_->write(span_of(checked(*this, in, section.size()), section, in, strides));
}

void ArrayHandle::require_unshared(std::string_view action, std::string_view advice) const {
  detail::require_unshared(array(), action, advice);
}

void ArrayHandle::check() const { array().check(); }

void ArrayHandle::check_values(const Selection* selection) const {
  check();
  array_->require_sound(selection != nullptr ? std::optional(selection->box()) : std::nullopt);
}

void ArrayHandle::sync() const { array().sync(); }

void ArrayHandle::materialize() const {
  array().flush();
  array_->array().materialize();
}

void ArrayHandle::prefetch(const Section& section) const {
  array().array().prefetch(in_bounds(*array_, section));
}

void ArrayHandle::rescore(const Section& section, double score) const {
  array().array().rescore(in_bounds(*array_, section), score);
}

void ArrayHandle::publish(const Section& section, Generation generation, bool read_only) const {
  if (read_only) array().refuse({Trouble::read_only});
  array().require_sound(in_bounds(array(), section));
  array_->flush(section);
  array_->generations().stamp(section, generation.number);
}

void ArrayHandle::await(const Section& section, Generation generation) const {
  if (generation.number != 0) publish_local_stamps(array());
  await_generation(array(), in_bounds(*array_, section), generation.number);
}

std::uint64_t ArrayHandle::generation(const Section& section) const {
  return array().generations().lowest(in_bounds(*array_, section));
}

void ArrayHandle::save_file(const std::filesystem::path& path, const Selection* selection) const {
  check_values(selection);
  // An open file outlives its replacement, but the chunks in a folder do not.
  const ZarrArray* const home = array_->array().home();
  std::error_code ignored;
  const std::string target = std::filesystem::canonical(path, ignored) / "";
  const std::string source = std::filesystem::canonical(array_->source, ignored) / "";
  const bool is_source =
      !source.empty() && (target.starts_with(source) || source.starts_with(target));
  const bool is_own_folder =
      std::filesystem::is_directory(path, ignored) &&
      (is_source || (home != nullptr && home->home()->is_at(home->folder(), path)));
  const std::string url = is_s3_url(path.native()) ? S3Address::parse(path.native()).url() : "";
  if (is_own_folder ||
      (!url.empty() && ((array_->source.native() + '/').starts_with(url + '/') ||
                        (home != nullptr && home->home()->url_of(home->folder()) == url)))) {
    throw UsageError(concat("cannot save ", quote(label()), " over ", quote(path.native()),
                            ", which it reads from"));
  }
  const Selection saved =
      selection != nullptr ? *selection : Selection::of(Section::whole(shape()));
  export_array(*make_slice_reader(*array_, saved, array_->array().grid()), path,
               {.overwrite = true, .copying = {.parallel = false}});
}

Attributes ArrayHandle::attributes() const { return array().array().annotations().attributes; }

void ArrayHandle::set_attribute(const std::string& name,
                                const std::optional<Attribute>& value) const {
  array().array().annotate(setting_attribute(name, value));
}

std::vector<std::string> ArrayHandle::dimension_names() const {
  return dimension_names_of(array().array().annotations(), shape());
}

void ArrayHandle::set_dimension_names(const std::vector<std::string>& names) const {
  array().array().annotate(setting_dimension_names(names, shape()));
}

PagingStats ArrayHandle::stats() const {
  PagedArray& own = array();
  own.fence();
  return own.stats();
}

DecodingStats ArrayHandle::decoding() const {
  PagedArray& own = array();
  own.fence();
  return own.traffic().decoding();
}

}  // namespace larder::detail
