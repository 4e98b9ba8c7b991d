// The compiled half of the Python package. It deals in buffers, so it needs no NumPy to build.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <set>

#include <larder/config.hpp>
#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/array.hpp"
#include "array/formats/dtype.hpp"
#include "array/io/export.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"

namespace {

namespace py = pybind11;
using namespace larder;
using detail::Array;
using Extents = std::vector<std::size_t>;
using WithoutLock = py::call_guard<py::gil_scoped_release>;

// The memory of an object that has no gaps, for as long as this lives.
class Buffer {
 public:
  Buffer(const py::buffer& owner, int flags) {
    if (PyObject_GetBuffer(owner.ptr(), &view_, flags) != 0) throw py::error_already_set();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  detail::ByteView bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

// The last owner of a store or an array saves it, and other Python threads go on meanwhile.
template <class T>
std::shared_ptr<T> for_python(std::shared_ptr<T> owner) {
  T* const object = owner.get();
  return {object, [kept = std::move(owner)](T* /*object*/) mutable {
            const py::gil_scoped_release release;
            kept.reset();
          }};
}

Extents list_of(const Axes& axes) { return {axes.begin(), axes.end()}; }

Array& writable(Array& array) {
  if (array.tiers() != nullptr) return array;
  throw UsageError(detail::quote(array.name()) + " is a file, which is only read");
}

// Calls `move` on several threads, with the part of a box that lies on each page.
template <class Move>
void by_page(const Array& array, const Extents& begin, const Extents& end, const Buffer& buffer,
             const Move& move) {
  const detail::Grid& grid = array.grid();
  if (begin.size() != grid.rank() || end.size() != grid.rank() ||
      Section{begin, end}.within(grid.whole()) != Section{begin, end}) {
    throw UsageError("the box is out of the array's bounds");
  }
  const detail::StridedSpan span(
      detail::StridedBox::dense({begin, end}, detail::c_order(grid.rank()), grid.element()),
      buffer.bytes().data());
  if (span.bytes() != buffer.bytes().size())
    throw UsageError("the buffer has not the size of the box");
  const py::gil_scoped_release release;
  const std::size_t requests = std::max(array.requests_at_once(), detail::io_threads);
  const Extents pages = grid.pages_of(span.section);
  detail::in_parallel(
      pages.size(), [&](std::size_t i) { move(grid.part_on(pages[i], span)); },
      span.bytes() < detail::MiB && requests == detail::io_threads
          ? 1
          : detail::threads_for(grid.page_bytes(), requests));
}

std::shared_ptr<Array> create_array(const Store& store, const std::string& name,
                                    const Extents& shape, const std::string& dtype,
                                    const Extents& page_shape, const std::string& fill,
                                    const std::string& compression, const Extents& shard_shape,
                                    bool nested_keys) {
  using namespace detail;
  const ElementType type = parse_dtype(dtype).type;
  check_readable({type, shape});
  const Axes order = c_order(shape.size());
  const Axes page =
      page_shape.empty()
          ? choose_page_shape(shape, order, type.bytes, std::max(MiB, type.bytes))
          : checked_extents(page_shape, shape.size(), "the page_shape of " + quote(name));
  const Grid grid = Grid(shape, page, order, type.bytes).clipped();
  if (fill.size() != type.bytes || grid.page_bytes() > largest_page)
    throw UsageError("a page holds one element to 1 GiB");
  return for_python(Array::create(store.tiers(), name,
                                  {type,
                                   grid,
                                   {bytes_of(fill).begin(), bytes_of(fill).end()},
                                   compression == "zstd"    ? Compression::zstd
                                   : compression == "blosc" ? Compression::blosc
                                                            : Compression::none,
                                   checked_shard_shape(shard_shape, grid, name),
                                   nested_keys}));
}

// With what to warn of.
std::pair<std::shared_ptr<Array>, std::vector<std::string>> open_file(
    const std::string& path, const std::string& dataset, const std::string& dtype,
    const Extents& shape, std::size_t offset, bool fortran_order, bool decode,
    const std::string& field) {
  using namespace detail;
  const Dtype raw = dtype.empty() ? Dtype() : parse_dtype(dtype);
  std::vector<std::string> warnings;
  const auto reader = open_reader(path,
                                  {.dataset = dataset,
                                   .type = raw.type,
                                   .shape = shape,
                                   .offset = offset,
                                   .big_endian = raw.swap_bytes,
                                   .fortran_order = fortran_order,
                                   .decode = decode,
                                   .field = field},
                                  Reading::in_any_order,
                                  [&](const std::string& text) { warnings.push_back(text); });
  const ArrayInfo& info = reader->info();
  const Axes page = grow_block(info.shape, reader->unit(), info.type.bytes, MiB);
  return {for_python(
              Array::over(path, {info.shape, page, c_order(page.size()), info.type.bytes}, reader)),
          warnings};
}

std::vector<std::string> arrays_in(const Store& store) {
  std::set<std::string> names;
  for (const auto& tag : store.tiers()->tags()) {
    if (Array::exists(*store.tiers(), tag->name())) names.insert(tag->name());
  }
  if (store.has_home())
    std::ranges::copy(detail::list_zarr_arrays(*store.tiers()->home()),
                      std::inserter(names, names.end()));
  return {names.begin(), names.end()};
}

void bind_errors(py::module_& module) {
  const auto& error = py::register_exception<Error>(module, "Error");
  py::register_exception<UsageError>(module, "UsageError", error.ptr());
  py::register_exception<FormatError>(module, "FormatError", error.ptr());
  py::register_exception<StoreError>(module, "StoreError", error.ptr());
}

void bind_array(py::module_& module) {
  py::class_<Array, std::shared_ptr<Array>>(module, "Array")
      .def("dtype", [](const Array& array) { return detail::dtype_code(array.spec().type); })
      .def("shape", [](const Array& array) { return list_of(array.grid().shape()); })
      .def("page_shape", [](const Array& array) { return list_of(array.grid().page_shape()); })
      .def("page_count", [](const Array& array) { return array.grid().page_count(); })
      .def("page_box",
           [](const Array& array, std::size_t page) {
             if (page >= array.grid().page_count())
               throw py::index_error(detail::concat("there is no page ", page));
             const Section box = array.grid().section_of(page);
             return std::pair(list_of(box.begin), list_of(box.end));
           })
      .def("read",
           [](const Array& array, const Extents& begin, const Extents& end, const py::buffer& out) {
             by_page(array, begin, end, Buffer(out, PyBUF_WRITABLE),
                     [&](const detail::StridedSpan& part) { array.read(part); });
           })
      .def("write",
           [](Array& array, const Extents& begin, const Extents& end, const py::buffer& in) {
             by_page(writable(array), begin, end, Buffer(in, PyBUF_SIMPLE),
                     [&](const detail::StridedSpan& part) {
                       array.write(part);
                       array.announce(part.section);
                     });
           })
      .def(
          "attributes",
          [](const Array& array) { return detail::json_of(array.annotations().attributes); },
          WithoutLock())
      .def(
          "set_attribute",
          [](Array& array, const std::string& name, const std::optional<std::string>& json) {
            const auto value =
                json ? std::optional<Attribute>(Attribute::Json{*json}) : std::nullopt;
            writable(array).annotate(detail::setting_attribute(name, value));
          },
          WithoutLock())
      .def(
          "dimension_names",
          [](const Array& array) {
            std::vector<std::string> names =
                detail::dimension_names_of(array.annotations(), array.grid().shape());
            for (std::string& name : names) name = detail::as_in_json(name);
            return names;
          },
          WithoutLock())
      .def(
          "set_dimension_names",
          [](Array& array, const std::vector<std::string>& names) {
            writable(array).annotate(detail::setting_dimension_names(names, array.grid().shape()));
          },
          WithoutLock())
      .def("sync", &Array::sync, WithoutLock())
      .def(
          "snapshot",
          [](const Array& array, const std::string& name) {
            return for_python(array.snapshot(name));
          },
          WithoutLock());
}

void bind_store(py::module_& module) {
  py::class_<Store, std::shared_ptr<Store>>(module, "Store")
      .def(py::init([](const std::string& tiers) {
        const py::gil_scoped_release release;
        return for_python(std::make_shared<Store>(Store::open(tiers)));
      }))
      .def("put",
           [](const Store& store, const std::string& tag, const std::string& name,
              const py::buffer& data) {
             const Buffer buffer(data, PyBUF_SIMPLE);
             const py::gil_scoped_release release;
             store.put(tag, name, buffer.bytes());
           })
      .def("get",
           [](const Store& store, const std::string& tag, const std::string& name) -> py::object {
             std::optional<Blob> blob;
             {
               const py::gil_scoped_release release;
               blob = store.get(tag, name);
             }
             if (!blob) return py::none();
             return py::bytes(reinterpret_cast<const char*>(blob->data()), blob->size());
           })
      .def("list", &Store::list, WithoutLock())
      .def("erase_blob",
           py::overload_cast<std::string_view, std::string_view>(&Store::erase, py::const_),
           WithoutLock())
      .def("erase_tag", py::overload_cast<std::string_view>(&Store::erase, py::const_),
           WithoutLock())
      .def("sync", &Store::sync, WithoutLock())
      .def("arrays", arrays_in, WithoutLock())
      .def(
          "open",
          [](const Store& store, const std::string& name) {
            return for_python(Array::open(store.tiers(), name));
          },
          WithoutLock())
      .def("create", create_array, WithoutLock())
      .def("stats", [](const Store& store) {
        py::list all;
        for (const TierStats& tier : store.stats()) {
          all.append(py::make_tuple(tier.name, tier.capacity, tier.used, tier.blobs,
                                    tier.bytes_read, tier.bytes_written, tier.score,
                                    tier.promotions, tier.demotions));
        }
        return all;
      });
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  module.attr("version") = LARDER_VERSION_STRING;
  bind_errors(module);
  bind_array(module);
  bind_store(module);
  module.def("open_file", open_file, WithoutLock());
  module.def(
      "list_datasets", [](const std::string& path) { return list_datasets(path); }, WithoutLock());
}
