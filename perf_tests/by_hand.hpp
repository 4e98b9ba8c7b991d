#pragma once

// The ways in which a program without Larder gets at an array.

#include <cstring>
#include <optional>

#include "cached_file.hpp"
#include "comparison.hpp"
#include "kernels.hpp"

namespace bench {

using larder::detail::has_device;
using Values = std::vector<double>;

/// Some planes of the input, those on either side of them, and where their results go.
struct Slab {
  double* out;
  const double* in;
  const double* below;
  const double* above;
  int planes;
};

struct Sweep {
  enum Kind { reads, updates, has_halo } kind;
  std::function<void(const Slab&)> work;
};

class ByHand {
 public:
  ByHand(std::string name, const Values& values)
      : name_(std::move(name)), planes_(static_cast<int>(values.size() / plane)) {}
  virtual ~ByHand() = default;

  const std::string& name() const { return name_; }
  virtual void sweep(const Sweep& sweep) = 0;
  /// `out` and `rows` are in the device's memory, and `listed` is `rows` on the host.
  virtual void gather(double* out, const std::int64_t* rows,
                      std::span<const std::int64_t> listed) = 0;
  /// An element of what the last sweep wrote.
  virtual double result(bool has_halo, std::size_t i) = 0;
  /// Chooses its settings. It leaves the input as it was.
  virtual void tune(const Sweep& /*sweep*/) {}

 protected:
  int planes() const { return planes_; }

 private:
  std::string name_;
  int planes_;
};

/// Kernels read all of it where it is.
class InPlace : public ByHand {
 public:
  using ByHand::ByHand;

  void sweep(const Sweep& sweep) override {
    double* const in = array(false);
    sweep.work(
        {array(sweep.kind == Sweep::has_halo), in, in + (planes() - 1) * plane, in, planes()});
    Kokkos::fence();
  }
  void gather(double* out, const std::int64_t* rows,
              std::span<const std::int64_t> listed) override {
    bench::gather(out, array(false), rows, listed.size());
    Kokkos::fence();
  }

 private:
  virtual double* array(bool of_results) = 0;
};

template <class Space>
class InMemory final : public InPlace {
 public:
  InMemory(std::string name, const Values& values)
      : InPlace(std::move(name), values), arrays_{View("in", values.size())} {
    Kokkos::deep_copy(arrays_[0],
                      Kokkos::View<const double*, Kokkos::HostSpace>(values.data(), values.size()));
  }

  double result(bool has_halo, std::size_t i) override {
    double value = 0;
    Kokkos::deep_copy(value, Kokkos::subview(arrays_[has_halo ? 1 : 0], i));
    return value;
  }

 private:
  using View = Kokkos::View<double*, Space>;

  double* array(bool of_results) override {
    if (of_results && arrays_[1].size() == 0) arrays_[1] = View("out", arrays_[0].size());
    return arrays_[of_results ? 1 : 0].data();
  }

  std::array<View, 2> arrays_;
};

/// The input is a mapped file. A stencil's results go to memory, as Larder's go to its RAM tier.
class MappedFile final : public InPlace {
 public:
  explicit MappedFile(const Values& values)
      : InPlace("mmap", values), file_(std::as_bytes(std::span(values))) {}
  double result(bool has_halo, std::size_t i) override { return array(has_halo)[i]; }

 private:
  double* array(bool of_results) override {
    if (of_results && out_.size() == 0) out_ = Plain("out", planes() * plane);
    return of_results ? out_.data() : static_cast<double*>(file_.mapping());
  }

  CachedFile file_;
  Plain out_;
};

/// Slabs come from pinned memory, or from a file by `pread`, and go back there. A stencil's results
/// go to pinned memory. A device copies on a second instance while the default one computes. On a
/// CPU all cores do each in turn, in one buffer that stays in their caches.
class Buffered final : public ByHand {
 public:
  Buffered(const Values& values, bool from_a_file, std::size_t most_bytes)
      : ByHand(from_a_file ? "pread" : "double buffering", values),
        thickest_(std::clamp(static_cast<int>(most_bytes / plane / sizeof(double)) - 2, 1, 24)),
        data_("data", values.size()),
        results_("results", values.size()) {
    std::ranges::copy(values, data_.data());
    if (from_a_file) file_.emplace(std::as_bytes(std::span(values)));
  }

  void tune(const Sweep& job) override {
    const Values before(data_.data(), data_.data() + data_.size());
    std::pair<double, int> best{INFINITY, 1};
    for (const int thickness : {1, 1, 2, 4, 8, 24, 1, 2, 4, 8, 24}) {
      if ((slab_ = thickness) <= thickest_ && !is_short)
        best = std::min(best, {seconds_of([&] { sweep(job); }), slab_});
    }
    slab_ = best.second;
    std::ranges::copy(before, data_.data());
    if (file_ && job.kind == Sweep::updates) file_.emplace(std::as_bytes(std::span(before)));
  }

  void sweep(const Sweep& job) override {
    const int halo = job.kind == Sweep::has_halo ? 1 : 0;
    load(0, halo);
    for (int first = 0; first < planes(); first += slab_) {
      const Plain& in = in_[turn_of(first)];
      const Plain& out = halo != 0 ? out_[turn_of(first)] : in;
      const bool has_next = first + slab_ < planes();
      bus_.fence();
      job.work({out.data(), in.data() + halo * plane, in.data(), in.data() + (slab_ + 1) * plane,
                slab_});
      if (has_next && has_device) load(first + slab_, halo);
      Kokkos::DefaultExecutionSpace().fence();
      if (job.kind != Sweep::reads) store(run_of(out, 0, slab_), first, halo != 0);
      if (has_next && !has_device) load(first + slab_, halo);
    }
    bus_.fence();
  }

  // The rows are collected on the host, and a device gets them in one copy.
  void gather(double* out, const std::int64_t* /*rows*/,
              std::span<const std::int64_t> listed) override {
    double* const to = has_device ? results_.data() : out;
    Kokkos::parallel_for("bench::collect",
                         Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, listed.size()),
                         [&](std::size_t i) { fetch(to + i * width, listed[i] * width, width); });
    const std::size_t size = listed.size() * width;
    if (has_device) Kokkos::deep_copy(Plain(out, size), Pinned(to, size));
  }

  double result(bool has_halo, std::size_t i) override {
    double value = results_(i);
    if (!has_halo) fetch(&value, i, 1);
    return value;
  }

 private:
  using Pinned = Kokkos::View<double*, larder::PinnedSpace>;

  int turn_of(int first) const { return has_device ? first / slab_ % 2 : 0; }

  template <class View>
  static View run_of(const View& view, int first, int count) {
    return View(view.data() + first * plane, count * plane);
  }

  void fetch(double* to, std::size_t from, std::size_t size) const {
    if (file_) return file_->read(to, size * sizeof(double), from * sizeof(double));
    std::memcpy(to, &data_(from), size * sizeof(double));
  }

  template <class Copy>
  static void in_parts(std::size_t size, const Copy& copy) {
    const std::size_t parts =
        4 * static_cast<std::size_t>(Kokkos::DefaultHostExecutionSpace().concurrency());
    Kokkos::parallel_for(
        "bench::move", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, parts),
        [&](std::size_t i) { copy(size * i / parts, size * (i + 1) / parts - size * i / parts); });
  }

  void store(const Plain& from, int first, bool is_result) const {
    const Pinned to(&(is_result ? results_ : data_)(first * plane), from.size());
    if (has_device) return Kokkos::deep_copy(bus_, to, from);
    in_parts(to.size(), [&](std::size_t at, std::size_t size) {
      if (file_ && !is_result)
        return file_->write(from.data() + at, size * sizeof(double),
                            (first * plane + at) * sizeof(double));
      std::memcpy(&to(at), from.data() + at, size * sizeof(double));
    });
  }

  void bring(const Plain& to, int first) const {
    if (has_device) return Kokkos::deep_copy(bus_, to, Pinned(&data_(first * plane), to.size()));
    in_parts(to.size(), [&](std::size_t at, std::size_t size) {
      fetch(to.data() + at, first * plane + at, size);
    });
  }

  void load(int first, int halo) const {
    const Plain& to = in_[turn_of(first)];
    bring(run_of(to, halo, slab_), first);
    if (halo == 0) return;
    bring(run_of(to, 0, 1), (first + planes() - 1) % planes());
    bring(run_of(to, slab_ + 1, 1), (first + slab_) % planes());
  }

  int thickest_;
  int slab_ = 1;
  Pinned data_;
  Pinned results_;
  std::optional<CachedFile> file_;
  std::array<Plain, 2> in_{Plain("in", (thickest_ + 2) * plane),
                           Plain("in", (thickest_ + 2) * plane)};
  std::array<Plain, 2> out_{Plain("out", thickest_* plane), Plain("out", thickest_* plane)};
  Kokkos::DefaultExecutionSpace bus_ =
      has_device ? Kokkos::Experimental::partition_space(Kokkos::DefaultExecutionSpace(), 1, 1)[1]
                 : Kokkos::DefaultExecutionSpace();
};

}  // namespace bench
