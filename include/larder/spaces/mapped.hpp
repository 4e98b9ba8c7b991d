#pragma once

#include <Kokkos_Core.hpp>
#include <memory>
#include <optional>
#include <string>

#include <larder/spaces/views.hpp>

namespace larder {
namespace detail {

[[noreturn]] void misuse_of_mapped(const std::string& label, const char* problem);

}

/// A host array that can have a twin on the device. Both are pooled and on the label's shelf, and
/// they are separate memory on every build. Copies share one pair, and one thread at a time may
/// use it. A call in the wrong state throws `UsageError`.
template <class DataType, class Layout = Kokkos::DefaultExecutionSpace::array_layout>
class Mapped {
 public:
  using host_type = Kokkos::View<DataType, Layout, HostSpace>;
  using device_type = Kokkos::View<DataType, Layout, DeviceSpace>;

  /// Allocates the host side, zeroed.
  template <class... Extents>
  explicit Mapped(const std::string& label, const Extents&... extents)
      : pair_(std::make_shared<Pair>(label, make_view<host_type>(label, extents...))) {}

  bool is_mapped() const { return pair_->device.has_value(); }

  host_type host() const {
    if (!pair_->host) detail::misuse_of_mapped(pair_->label, "has been freed");
    return *pair_->host;
  }

  device_type device() const {
    host();
    if (!pair_->device) detail::misuse_of_mapped(pair_->label, "is not mapped; call map() first");
    return *pair_->device;
  }

  /// Allocates the device side as a copy of the host side.
  void map() const {
    if (is_mapped())
      detail::misuse_of_mapped(pair_->label, "is mapped already; call unmap() first");
    pair_->device = make_view<device_type>(
        Kokkos::view_alloc(Kokkos::WithoutInitializing, pair_->label), host().layout());
    to_device();
  }

  /// These fence. With an instance they are ordered on it instead.
  void to_device() const { Kokkos::deep_copy(device(), host()); }
  void to_host() const { Kokkos::deep_copy(host(), device()); }

  template <class ExecutionSpace>
  void to_device(const ExecutionSpace& exec) const {
    Kokkos::deep_copy(exec, device(), host());
  }
  template <class ExecutionSpace>
  void to_host(const ExecutionSpace& exec) const {
    Kokkos::deep_copy(exec, host(), device());
  }

  /// Releases the device side, without copying it back. Views of it keep its memory alive.
  void unmap() const {
    device();
    pair_->device.reset();
  }

  /// Releases the device side, if there is one, and then the host side.
  void free() const {
    pair_->device.reset();
    pair_->host.reset();
  }

 private:
  struct Pair {
    Pair(std::string name, const host_type& array) : label(std::move(name)), host(array) {}

    std::string label;
    std::optional<host_type> host;
    std::optional<device_type> device;  // Last, so that it is destroyed first.
  };

  std::shared_ptr<Pair> pair_;
};

}  // namespace larder
