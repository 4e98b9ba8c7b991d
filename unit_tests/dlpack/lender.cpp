// A solver's Python module, which lends its Views and borrows arrays through DLPack.

#include <pybind11/pybind11.h>

#include <larder/dlpack.hpp>

namespace {

namespace py = pybind11;

// A consumer renames the capsule as it takes the tensor over.
py::capsule capsule_of(DLManagedTensor* tensor) {
  return py::capsule(tensor, "dltensor", [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor") == 0) return;
    auto* const unused = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
    unused->deleter(unused);
  });
}

// Element (i, j) begins as 10 i + j.
template <class T, class Layout>
void bind_field(py::module_& module, const char* name) {
  using View = Kokkos::View<T**, Layout, larder::HostSpace>;
  struct Field {
    View view;
  };
  py::class_<Field>(module, name)
      .def(py::init([](std::size_t rows, std::size_t columns) {
        const View view("lender/field", rows, columns);
        for (std::size_t n = 0; n < view.size(); ++n) {
          const std::size_t value = 10 * (n % rows) + n / rows;
          view(n % rows, n / rows) = static_cast<T>(static_cast<float>(value));
        }
        return Field{view};
      }))
      .def("add_one",
           [](const Field& field) {
             for (std::size_t n = 0; n < field.view.span(); ++n) field.view.data()[n] += T(1);
           })
      .def("__dlpack_device__", [](const Field& /*field*/) { return py::make_tuple(1, 0); })
      .def("__dlpack__", [](const Field& field, const py::kwargs& /*options*/) {
        return capsule_of(larder::to_dlpack(field.view));
      });
}

// Adds 100 i + j to element (i, j).
template <class Layout>
void add_indices(const py::object& array) {
  const py::capsule held = array.attr("__dlpack__")();
  const auto view = larder::from_dlpack<Kokkos::View<double**, Layout, Kokkos::HostSpace>>(
      held.get_pointer<DLManagedTensor>()->dl_tensor);
  for (std::size_t i = 0; i < view.extent(0); ++i) {
    for (std::size_t j = 0; j < view.extent(1); ++j) view(i, j) += static_cast<double>(100 * i + j);
  }
}

}  // namespace

PYBIND11_MODULE(larder_lender, module) {
  py::register_exception<larder::UsageError>(module, "UsageError");
  module.def("initialize", [] { Kokkos::initialize(); });
  module.def("finalize", [] { Kokkos::finalize(); });
  module.def("live", [] { return larder::pool_stats(larder::Where::host).live; });
  bind_field<double, Kokkos::LayoutRight>(module, "Doubles");
  bind_field<std::int16_t, Kokkos::LayoutLeft>(module, "Shorts");
  bind_field<Kokkos::complex<float>, Kokkos::LayoutLeft>(module, "Complexes");
  module.def("add_right", add_indices<Kokkos::LayoutRight>);
  module.def("add_left", add_indices<Kokkos::LayoutLeft>);
  module.def("add_strided", add_indices<Kokkos::LayoutStride>);
}
