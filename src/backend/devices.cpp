#include "backend/devices.hpp"

#include <algorithm>
#include <mutex>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "backend/mapped_slabs.hpp"
#include "core/system/sanitizer.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

class HostMarker final : public Marker {
 public:
  explicit HostMarker(HostWork work) : work_(work) {}
  bool done() override { return work_.idle(); }
  bool wait() override { return work_.wait(); }

 private:
  HostWork work_;
};

class JointMarker final : public Marker {
 public:
  void add(std::unique_ptr<Marker> marker) { parts_.push_back(std::move(marker)); }
  bool done() override {
    std::erase_if(parts_, [](const auto& part) { return part->done(); });
    return parts_.empty();
  }
  bool wait() override {
    return std::ranges::all_of(parts_, [](const auto& part) { return part->wait(); });
  }

 private:
  std::vector<std::unique_ptr<Marker>> parts_;
};

}  // namespace

// The runtime's marker where it has one. Otherwise any later synchronisation of the device.
class Devices::DeviceMarker final : public Marker {
 public:
  DeviceMarker(Devices& devices, int device)
      : devices_(devices),
        device_(device),
        counts_(devices.synchronizations_.at(static_cast<std::size_t>(device))),
        begun_before_(counts_.begun) {
    const std::shared_lock lock(devices_.capture_mutex_);
    if (!devices_.capturing()) event_ = devices_.runtime_->mark(device);
  }

  bool done() override {
    if (counts_.newest_ended > begun_before_) return true;
    const std::shared_lock lock(devices_.capture_mutex_);
    return event_ && !devices_.capturing() && event_->done();
  }

  bool wait() override {
    if (counts_.newest_ended > begun_before_) return true;
    const std::shared_lock lock(devices_.capture_mutex_);
    if (devices_.capturing()) return false;
    if (event_) return event_->wait();
    const std::uint64_t number = ++counts_.begun;
    devices_.runtime_->synchronize(device_);
    // Losing a race to an older one costs a spare synchronisation, never safety.
    counts_.newest_ended = std::max(counts_.newest_ended.load(), number);
    return true;
  }

 private:
  Devices& devices_;
  int device_;
  Synchronizations& counts_;
  std::uint64_t begun_before_;
  std::unique_ptr<Marker> event_;
};

class Devices::PlaceUpstream final : public Upstream {
 public:
  PlaceUpstream(Devices& devices, Where where, int device)
      : devices_(devices), where_(devices.runtime_ ? where : Where::host), device_(device) {
    if (where_ == Where::device && devices.runtime_->mapping_granularity(device) != 0)
      mapped_.emplace(*devices.runtime_, device);
  }

  Traits traits() const override {
    const bool on_device = where_ == Where::device || where_ == Where::unified;
    return {.capacity =
                on_device ? devices_.runtime_->memory(device_).capacity : host_memory().capacity(),
            .granularity = on_device ? device_granularity : host_granularity,
            .cheap_markers = !devices_.runtime_,
            .has_resizable_slabs = where_ == Where::host || mapped_.has_value()};
  }

  std::byte* allocate(std::size_t bytes) override {
    if (where_ == Where::host) return map_memory(bytes);
    return devices_.runtime_->allocate(where_, device_, bytes);
  }

  void deallocate(std::byte* address, std::size_t bytes) noexcept override {
    unpoison_for_asan(address, bytes);
    if (where_ == Where::host) {
      unmap_memory(address, bytes);
    } else if (!mapped_ || !mapped_->deallocate(address)) {
      devices_.runtime_->deallocate(where_, device_, address);
    }
  }

  std::span<std::byte> allocate_resizable(std::size_t bytes) override {
    return mapped_ ? mapped_->allocate(bytes) : unless_null(map_memory(bytes), bytes);
  }

  bool is_resizable(const std::byte* slab) override {
    return where_ == Where::host || (mapped_ && mapped_->has(slab));
  }

  std::span<std::byte> resize(std::span<std::byte> slab, std::size_t bytes) override {
    if (mapped_) return mapped_->resize(slab.data(), bytes);
    unpoison_for_asan(slab.data(), slab.size());
    return unless_null(remap_memory(slab.data(), slab.size(), bytes), bytes);
  }

  std::unique_ptr<Marker> mark() override {
    if (where_ == Where::device) return std::make_unique<DeviceMarker>(devices_, device_);
    const bool host_idle = devices_.host_work_.idle();
    if (host_idle && !devices_.runtime_) return nullptr;
    auto joint = std::make_unique<JointMarker>();
    if (!host_idle) joint->add(std::make_unique<HostMarker>(devices_.host_work_));
    for (const int device : devices_.in_use()) {
      joint->add(std::make_unique<DeviceMarker>(devices_, device));
    }
    return joint;
  }

  bool is_idle() override {
    return !devices_.runtime_ && !suspended() && devices_.host_work_.idle();
  }

  bool suspended() const override { return devices_.capturing(); }

 private:
  static std::span<std::byte> unless_null(std::byte* address, std::size_t bytes) {
    return {address, address != nullptr ? bytes : 0};
  }

  Devices& devices_;
  Where where_;
  int device_;
  std::optional<MappedSlabs> mapped_;
};

Devices::Devices(std::unique_ptr<Runtime> runtime, HostWork host_work)
    : runtime_(std::move(runtime)), host_work_(host_work) {}

void Devices::note_first_use(int device) {
  if (device < 0 || device >= most_devices) {
    throw UsageError(
        concat("device ", device, " is past the ", most_devices, " that Larder serves"));
  }
  noted_ |= std::uint64_t{1} << device;
}

std::vector<int> Devices::in_use() const {
  std::vector<int> devices;
  const std::uint64_t bits = runtime_ ? noted_ | runtime_->active_devices() : 0;
  for (int device = 0; device < most_devices && (bits >> device) != 0; ++device) {
    if (((bits >> device) & 1U) != 0) devices.push_back(device);
  }
  return devices;
}

std::unique_ptr<Upstream> Devices::make_upstream(Where where, int device) {
  note_in_use(device);
  return std::make_unique<PlaceUpstream>(*this, where, device);
}

void Devices::begin_capture() {
  const std::unique_lock lock(capture_mutex_);
  ++captures_;
}

}  // namespace larder::detail
