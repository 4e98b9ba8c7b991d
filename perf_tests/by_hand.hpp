#pragma once

// The ways in which a program without Larder gets at an array.

#include <barrier>
#include <cstring>
#include <optional>
#include <thread>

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
  Exec exec{};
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
  /// All that the last sweep wrote.
  virtual Values result(bool has_halo) = 0;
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

  Values result(bool has_halo) override {
    Values all(arrays_[0].size());
    Kokkos::deep_copy(Kokkos::View<double*, Kokkos::HostSpace>(all.data(), all.size()),
                      arrays_[has_halo ? 1 : 0]);
    return all;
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
  Values result(bool has_halo) override {
    return {array(has_halo), array(has_halo) + planes() * plane};
  }

 private:
  double* array(bool of_results) override {
    if (of_results && out_.size() == 0) out_ = Plain("out", planes() * plane);
    return of_results ? out_.data() : static_cast<double*>(file_.mapping());
  }

  CachedFile file_;
  Plain out_;
};

/// One of `count` equal shares of a copy.
struct Share {
  std::size_t index = 0;
  std::size_t count = 1;

  std::size_t begin(std::size_t size) const { return size * index / count; }
  std::size_t size(std::size_t size) const { return size * (index + 1) / count - begin(size); }
};
using Copy = std::function<void(Share)>;

/// Threads that copy while kernels run, as a device's copy engine does.
class Copiers {
 public:
  explicit Copiers(std::size_t count) : turn_(static_cast<std::ptrdiff_t>(count) + 1) {
    for (std::size_t index = 0; index < count; ++index) {
      threads_.emplace_back([this, share = Share{index, count}] {
        for (turn_.arrive_and_wait(); copy_; turn_.arrive_and_wait()) {
          copy_(share);
          turn_.arrive_and_wait();
        }
      });
    }
  }
  Copiers(const Copiers&) = delete;
  ~Copiers() { start({}); }

  void start(Copy copy) {
    copy_ = std::move(copy);
    turn_.arrive_and_wait();
  }
  void wait() { turn_.arrive_and_wait(); }

 private:
  Copy copy_;
  std::barrier<> turn_;
  std::vector<std::jthread> threads_;
};

/// Slabs come from pinned memory, or from a file by `pread`, and go back there. A stencil's results
/// go to pinned memory.
///
/// With two buffers, the slab before is stored and the next is loaded while a kernel runs. A device
/// does that on a second instance. A CPU has threads for it, and its kernels keep all cores or
/// half, whichever is faster. With one buffer, which stays in a CPU's caches, all cores do each in
/// turn.
class Buffered final : public ByHand {
 public:
  enum Buffers { one, two };

  Buffered(const Values& values, Buffers buffers, bool from_a_file, std::size_t most_bytes)
      : ByHand(buffers == one ? (from_a_file ? "pread" : "one buffer")
                              : (from_a_file ? "pread, double buffering" : "double buffering"),
               values),
        buffers_(buffers),
        thickest_(std::clamp(static_cast<int>(most_bytes / plane / sizeof(double)) - 2, 1, 24)),
        data_("data", values.size()),
        results_("results", values.size()) {
    std::ranges::copy(values, data_.data());
    if (from_a_file) file_.emplace(std::as_bytes(std::span(values)));
    if (buffers == one || (!has_device && host_threads() == 1)) return;
    const auto halves = Kokkos::Experimental::partition_space(Exec(), 1, 1);
    if (has_device) bus_ = halves[1];
    if (!has_device) instances_.push_back(halves[0]);
  }

  void tune(const Sweep& job) override {
    if (is_short) return;
    const Values before(data_.data(), data_.data() + data_.size());
    std::tuple<double, int, std::size_t> best{INFINITY, 1, 0};
    for (instance_ = 0; instance_ < instances_.size(); ++instance_) {
      for (const int thickness : {1, 1, 2, 4, 8, 24, 1, 2, 4, 8, 24}) {
        if ((slab_ = thickness) <= thickest_)
          best = std::min(best, {seconds_of([&] { sweep(job); }), slab_, instance_});
      }
    }
    std::tie(std::ignore, slab_, instance_) = best;
    std::ranges::copy(before, data_.data());
    if (file_ && job.kind == Sweep::updates) file_.emplace(std::as_bytes(std::span(before)));
  }

  void sweep(const Sweep& job) override { buffers_ == one ? in_turn(job) : overlapped(job); }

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

  Values result(bool has_halo) override {
    Values all(results_.data(), results_.data() + results_.size());
    if (!has_halo) fetch(all.data(), 0, all.size());
    return all;
  }

 private:
  using Pinned = Kokkos::View<double*, larder::PinnedSpace>;

  static std::size_t host_threads() { return Kokkos::DefaultHostExecutionSpace().concurrency(); }

  static void on_all_cores(const Copy& copy) {
    const std::size_t count = 4 * host_threads();
    Kokkos::parallel_for("bench::move",
                         Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, count),
                         [&](std::size_t index) { copy({index, count}); });
  }

  void in_turn(const Sweep& job) const {
    for (int first = 0; first < planes(); first += slab_) {
      on_all_cores([&](Share share) { load(job, first, share); });
      compute(job, first);
      if (job.kind != Sweep::reads) on_all_cores([&](Share share) { store(job, first, share); });
    }
  }

  // A share is the same part of a buffer in the store and in the load that overwrites it.
  void overlapped(const Sweep& job) const {
    std::optional<Copiers> copiers;
    if (!has_device) copiers.emplace(std::max<std::size_t>(host_threads() / 2, 1));
    for (int first = -slab_; first <= planes(); first += slab_) {
      const auto copy = [&](Share share) {
        if (first > 0 && job.kind != Sweep::reads) store(job, first - slab_, share);
        if (first + slab_ < planes()) load(job, first + slab_, share);
      };
      copiers ? copiers->start(copy) : copy({});
      if (first >= 0 && first < planes()) compute(job, first);
      copiers ? copiers->wait() : bus_.fence();
    }
  }

  const Plain& in_of(int first) const { return in_[buffers_ == two ? first / slab_ % 2 : 0]; }
  const Plain& out_of(const Sweep& job, int first) const {
    if (job.kind != Sweep::has_halo) return in_of(first);
    return out_[buffers_ == two ? first / slab_ % 2 : 0];
  }

  void compute(const Sweep& job, int first) const {
    const double* const in = in_of(first).data();
    job.work({out_of(job, first).data(), job.kind == Sweep::has_halo ? in + plane : in, in,
              in + (slab_ + 1) * plane, slab_, instances_[instance_]});
    instances_[instance_].fence();
  }

  void fetch(double* to, std::size_t from, std::size_t size) const {
    if (file_) return file_->read(to, size * sizeof(double), from * sizeof(double));
    std::memcpy(to, &data_(from), size * sizeof(double));
  }

  void store(const Sweep& job, int first, Share share) const {
    const bool is_result = job.kind == Sweep::has_halo;
    const std::size_t size = share.size(slab_ * plane);
    const std::size_t at = first * plane + share.begin(slab_ * plane);
    double* const from = out_of(job, first).data() + share.begin(slab_ * plane);
    double* const to = &(is_result ? results_ : data_)(at);
    if (has_device) return Kokkos::deep_copy(bus_, Pinned(to, size), Plain(from, size));
    if (file_ && !is_result) return file_->write(from, size * sizeof(double), at * sizeof(double));
    std::memcpy(to, from, size * sizeof(double));
  }

  void load(const Sweep& job, int first, Share share) const {
    const auto bring = [&](int place, int source, int count) {
      const std::size_t size = share.size(count * plane);
      const std::size_t at = source * plane + share.begin(count * plane);
      double* const to = in_of(first).data() + place * plane + share.begin(count * plane);
      if (has_device) return Kokkos::deep_copy(bus_, Plain(to, size), Pinned(&data_(at), size));
      fetch(to, at, size);
    };
    if (job.kind != Sweep::has_halo) return bring(0, first, slab_);
    bring(0, (first + planes() - 1) % planes(), 1);
    bring(1, first, slab_);
    bring(slab_ + 1, (first + slab_) % planes(), 1);
  }

  Buffers buffers_;
  int thickest_;
  int slab_ = 1;
  Pinned data_;
  Pinned results_;
  std::optional<CachedFile> file_;
  std::array<Plain, 2> in_{Plain("in", (thickest_ + 2) * plane),
                           Plain("in", (thickest_ + 2) * plane)};
  std::array<Plain, 2> out_{Plain("out", thickest_* plane), Plain("out", thickest_* plane)};
  Exec bus_;
  std::vector<Exec> instances_{Exec()};  ///< That kernels could run on.
  std::size_t instance_ = 0;
};

}  // namespace bench
