// The compiled half of the Python package. It deals in buffers, so it needs no NumPy to build.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <deque>
#include <set>

#include <larder/config.hpp>
#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/array.hpp"
#include "array/checkpoint/checkpoint.hpp"
#include "array/formats/dtype.hpp"
#include "array/geometry/picks.hpp"
#include "array/io/export.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "python/unlocked.hpp"
#include "store/home/keys.hpp"
#include "store/home/s3_module.hpp"

namespace {

namespace py = pybind11;
using namespace larder;
using namespace larder::python;
using detail::Array;
using Extents = std::vector<std::size_t>;

// The memory of an object, for as long as this lives.
class Buffer {
 public:
  Buffer(const py::buffer& owner, int flags) {
    if (PyObject_GetBuffer(owner.ptr(), &view_, flags) != 0) throw py::error_already_set();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  const Py_buffer* operator->() const { return &view_; }
  /// Of one that has no gaps.
  detail::ByteView bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

Extents list_of(const Axes& axes) { return {axes.begin(), axes.end()}; }

Array& writable(Array& array) {
  if (array.tiers() != nullptr) return array;
  throw UsageError(detail::quote(array.name()) + " is a file or a checkpoint, which is only read");
}

// Its axes, and then either the first index and the step, or the indices along each axis.
using PickOfPython = std::tuple<Extents, std::size_t, std::size_t, std::vector<py::buffer>>;

// `values` has an axis for each pick. Its items are the bytes from `offset` on in each element.
template <class Move>
void with_picked(const Array& array, const std::vector<PickOfPython>& given, std::size_t offset,
                 const Buffer& values, const Move& move) {
  if (std::cmp_not_equal(values->ndim, given.size()))
    throw UsageError("the values must have an axis for each index");
  std::deque<Buffer> lists;
  std::vector<detail::Pick> picks;
  for (const auto& [axes, first, step, indices] : given) {
    const std::size_t axis = picks.size();
    const auto count = static_cast<std::size_t>(values->shape[axis]);
    picks.push_back({axes, count, {}, first, step, values->strides[axis]});
    for (const py::buffer& list : indices) {
      const detail::ByteView bytes = lists.emplace_back(list, PyBUF_SIMPLE).bytes();
      picks.back().listed.emplace_back(reinterpret_cast<const std::int64_t*>(bytes.data()),
                                       bytes.size() / sizeof(std::int64_t));
    }
  }
  const Unlocked unlocked;
  move(detail::PickedElements(array.grid(), std::move(picks),
                              {offset, offset + static_cast<std::size_t>(values->itemsize)},
                              static_cast<std::byte*>(values->buf)));
}

std::shared_ptr<Array> create_array(const Store& store, const std::string& name,
                                    const Extents& shape, const std::string& dtype,
                                    const std::string& numpy_dtype, const Extents& page_shape,
                                    const std::string& fill, const std::string& compression,
                                    const Extents& shard_shape, bool nested_keys) {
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
                                   nested_keys,
                                   {.numpy_dtype = numpy_dtype}}));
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
                                   .field = field,
                                   .whole_records = true},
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

bool has_array(const Store& store, const std::string& name) {
  return Array::exists(*store.tiers(), name);
}

std::shared_ptr<Store> held_by_python(Store store) {
  save_at_exit(store.tiers());
  return for_python(std::make_shared<Store>(std::move(store)));
}

// It means the same in any working folder, and has no credentials. Empty without a home.
std::string address_of_home(const Store& store) {
  if (!store.has_home()) return "";
  const detail::Home& home = *store.tiers()->home();
  return home.is_remote() ? home.url_of("") : '/' + home.whereabouts().folder;
}

// Unlike a list of tiers, an address may hold commas, and makes no folder.
std::shared_ptr<Store> open_home(const std::string& address) {
  using namespace detail;
  const bool is_bucket = is_s3_url(address);
  if (std::error_code ignored; !is_bucket && !std::filesystem::is_directory(address, ignored))
    throw StoreError(concat("the home ", quote(address), " is no folder on this machine"));
  return held_by_python(Store(
      std::make_shared<Tiers>(std::vector<std::shared_ptr<Tier>>(),
                              is_bucket ? make_s3_home(S3Address::parse(address), Listing::required)
                                        : make_dir_home(address))));
}

std::vector<std::int64_t> checkpoint_steps(const Store& store, const std::string& name) {
  std::vector<std::int64_t> steps;
  for (const detail::Checkpoint& each : detail::Checkpoint::list(*store.tiers(), name)) {
    std::erase(steps, each.manifest().step);
    steps.push_back(each.manifest().step);
  }
  return steps;
}

// Its step, its folder and its fields.
std::optional<std::tuple<std::int64_t, std::string, std::vector<std::string>>> choose_checkpoint(
    const Store& store, const std::string& name, std::optional<std::int64_t> step) {
  const auto chosen = detail::Checkpoint::choose(*store.tiers(), name, step);
  if (!chosen) return std::nullopt;
  std::vector<std::string> fields;
  for (const auto& each : chosen->manifest().fields)
    fields.push_back(detail::unescape_name(each.first));
  return std::tuple(chosen->manifest().step, chosen->folder(), fields);
}

std::shared_ptr<Array> open_field(const Store& store, const std::string& folder,
                                  const std::string& field) {
  using namespace detail;
  const std::shared_ptr<Home>& home = home_for_checkpoints(*store.tiers());
  const auto checkpoint = Checkpoint::at(home, folder);
  if (!checkpoint)
    throw StoreError(
        concat("the checkpoint ", quote(folder), " has been removed from ", home->name()));
  const auto saved = ZarrArray::open(home, join(folder, escape_name(field)));
  if (!saved)
    throw FormatError(concat("the checkpoint ", quote(folder), " has lost ", quote(field)));
  checkpoint->require_whole(field, *saved);
  return for_python(Array::over(field, saved->grid(), make_zarr_reader(saved)));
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
      .def("numpy_dtype", [](const Array& array) { return array.spec().annotations.numpy_dtype; })
      .def("fill",
           [](const Array& array) {
             return py::bytes(std::string(detail::text_of(array.spec().fill)));
           })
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
           [](const Array& array, const std::vector<PickOfPython>& picks, std::size_t offset,
              const py::buffer& out) {
             with_picked(array, picks, offset, Buffer(out, PyBUF_STRIDED),
                         [&](const detail::PickedElements& picked) { array.read(picked); });
           })
      .def("write",
           [](Array& array, const std::vector<PickOfPython>& picks, std::size_t offset,
              const py::buffer& in) {
             with_picked(writable(array), picks, offset, Buffer(in, PyBUF_STRIDED_RO),
                         [&](const detail::PickedElements& picked) { array.write(picked); });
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
          "share",
          [](const Array& array) {
            array.sync();
            array.refresh();
          },
          WithoutLock())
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
        const Unlocked unlocked;
        return held_by_python(Store::open(tiers));
      }))
      .def("put",
           [](const Store& store, const std::string& tag, const std::string& name,
              const py::buffer& data) {
             const Buffer buffer(data, PyBUF_SIMPLE);
             const Unlocked unlocked;
             store.put(tag, name, buffer.bytes());
           })
      .def("get",
           [](const Store& store, const std::string& tag, const std::string& name) -> py::object {
             std::optional<Blob> blob;
             {
               const Unlocked unlocked;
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
      .def("has_array", has_array, WithoutLock())
      .def("home", [](const Store& store) { return py::bytes(address_of_home(store)); })
      .def("checkpoint_steps", checkpoint_steps, WithoutLock())
      .def("choose_checkpoint", choose_checkpoint, WithoutLock())
      .def("open_field", open_field, WithoutLock())
      .def("stats", [](const Store& store) {
        py::list all;
        for (const TierStats& tier : store.stats()) {
          const PackingStats& packing = tier.packing;
          all.append(py::make_tuple(
              py::make_tuple(tier.name, tier.capacity, tier.used, tier.blobs, tier.bytes_read,
                             tier.bytes_written, tier.score, tier.promotions, tier.demotions),
              tier.unpacked,
              py::make_tuple(packing.bytes_in, packing.bytes_out, packing.passed_on,
                             packing.pack_seconds, packing.unpack_seconds)));
        }
        return all;
      });
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  module.attr("version") = LARDER_VERSION_STRING;
  watch_for_exit();
  bind_errors(module);
  bind_array(module);
  bind_store(module);
  module.def("open_home", open_home, WithoutLock());
  module.def("open_file", open_file, WithoutLock());
  module.def(
      "list_datasets", [](const std::string& path) { return list_datasets(path); }, WithoutLock());
}
