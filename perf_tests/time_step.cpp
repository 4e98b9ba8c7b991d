// A time step that makes three temporaries and runs four kernels, with no fence between steps.

#include <sys/mman.h>

#include <memory>
#include <numeric>

#include <larder/larder.hpp>

#include "comparison.hpp"
#include "peer_spaces.hpp"

namespace bench {

template <class Exec>
void run_kernels(double* u, double* a, double* b, double* c, std::size_t size) {
  const Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::size_t>> all(0, size);
  Kokkos::parallel_for("bench::a", all, KOKKOS_LAMBDA(std::size_t i) { a[i] = 0.5 * u[i] + 1; });
  Kokkos::parallel_for("bench::b", all, KOKKOS_LAMBDA(std::size_t i) { b[i] = a[i] - u[i]; });
  Kokkos::parallel_for("bench::c", all, KOKKOS_LAMBDA(std::size_t i) { c[i] = a[i] + b[i]; });
  Kokkos::parallel_for("bench::u", all, KOKKOS_LAMBDA(std::size_t i) { u[i] += 0.25 * c[i]; });
}

template <class Space, class Exec>
Kokkos::View<double*, Space> temporary(std::size_t size, bool zeroed) {
  using View = Kokkos::View<double*, Space>;
  return zeroed ? View("bench/temporary", size)
                : View(Kokkos::view_alloc(Exec(), Kokkos::WithoutInitializing, "bench/temporary"),
                       size);
}

template <class Space, class Exec, class View>
void step_with_temporaries(const View& u, std::size_t steps, bool zeroed) {
  for (; steps > 0; --steps) {
    const std::array made{temporary<Space, Exec>(u.size(), zeroed),
                          temporary<Space, Exec>(u.size(), zeroed),
                          temporary<Space, Exec>(u.size(), zeroed)};
    run_kernels<Exec>(u.data(), made[0].data(), made[1].data(), made[2].data(), u.size());
  }
  Kokkos::fence();
}

/// The three arrays of a step that allocates nothing. On the host they are in huge pages, as the
/// pool's slabs are, and a stock View's header apart, so that they do not contend for cache sets.
template <class Stock>
class Preallocated {
 public:
  using View = Kokkos::View<double*, Stock>;

  explicit Preallocated(std::size_t size) {
    if constexpr (std::is_same_v<Stock, Kokkos::HostSpace>) {
      const std::size_t pitch = size + 128 / sizeof(double);
      double* const first = map(views_.size() * pitch * sizeof(double));
      for (std::size_t i = 0; i < views_.size(); ++i) views_[i] = View(first + i * pitch, size);
    } else {
      for (View& view : views_) view = View("bench/kept", size);
    }
  }

  template <class Exec>
  void step(const View& u, std::size_t steps, bool zeroed) const {
    for (; steps > 0; --steps) {
      for (const View& view : views_) {
        if (zeroed) Kokkos::deep_copy(Exec(), view, 0.0);
      }
      run_kernels<Exec>(u.data(), views_[0].data(), views_[1].data(), views_[2].data(), u.size());
    }
    Kokkos::fence();
  }

 private:
  // Not from malloc, which may hand out memory that is in small pages already.
  double* map(std::size_t bytes) {
    constexpr std::size_t huge_page = 2 * MiB;
    std::size_t room = bytes + 2 * huge_page;
    void* start = ::mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    mapping_.reset(start, [room](void* mapped) { ::munmap(mapped, room); });
    ::madvise(start, room, MADV_HUGEPAGE);
    return static_cast<double*>(std::align(huge_page, bytes, start, room));
  }

  std::shared_ptr<void> mapping_;
  std::array<View, 3> views_;
};

/// Starts as 0, 1, 2 and so on. Every step adds exactly a half to each element.
template <class Stock>
struct Solution {
  explicit Solution(std::size_t size) : u("bench/u", size) {
    const auto host = Kokkos::create_mirror_view(Kokkos::HostSpace(), u);
    std::iota(host.data(), host.data() + size, 0.0);
    Kokkos::deep_copy(u, host);
  }

  bool is_after(std::size_t steps) const {
    const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), u);
    for (std::size_t i = 0; i < host.size(); ++i) {
      if (host(i) != static_cast<double>(2 * i + steps) / 2) return false;
    }
    return true;
  }

  Kokkos::View<double*, Stock> u;
};

// The preallocated step zeroes its Views where the others' are zeroed.
template <class Space, class Exec>
void time_step(benchmark::State& state, std::size_t bytes, bool zeroed) {
  using Stock = typename Space::stock_space;
  larder::trim();
  const std::size_t size = bytes / sizeof(double);
  const std::size_t steps = is_short ? 2 : std::clamp<std::size_t>(64 * MiB / bytes, 1, 1000);
  const Solution<Stock> own(size);
  const Preallocated<Stock> kept(size);
  std::vector<Solution<Stock>> theirs;
  std::vector<Peer> peers{without_tools("preallocated", [&, u = theirs.emplace_back(size).u] {
    kept.template step<Exec>(u, steps, zeroed);
  })};
  for_each_peer_space<Stock>([&]<class Other>(const char* name, Other) {
    peers.push_back(without_tools(name, [=, u = theirs.emplace_back(size).u] {
      step_with_temporaries<Other, Exec>(u, steps, zeroed);
    }));
  });
  compare(
      state, static_cast<double>(steps),
      [&] { step_with_temporaries<Space, Exec>(own.u, steps, zeroed); }, peers);
  state.counters["reserved_MiB"] = static_cast<double>(larder::pool_stats<Space>().reserved) / MiB;
  require(state, own.is_after(steps * calls_in(state)), "Larder");
  for (std::size_t i = 0; i < peers.size(); ++i)
    require(state, theirs[i].is_after(steps * calls_in(state)), peers[i].name);
}

template <class Space, class Exec = Kokkos::DefaultExecutionSpace>
void add_space(const std::string& name, bool zeroed = false) {
  for (const std::size_t bytes : {8 * KiB, MiB, 16 * MiB, 256 * MiB}) {
    if (is_short && bytes > MiB) continue;
    add(
        "time_step/" + name + '/' + size_name(bytes),
        [=](benchmark::State& state) { time_step<Space, Exec>(state, bytes, zeroed); },
        bytes > 16 * MiB ? 7 : 15);
  }
}

void add_time_steps() {
  add_space<larder::DeviceSpace>("device");
  add_space<larder::DeviceSpace>("device_zeroed", true);
  add_space<larder::UnifiedSpace>("unified");
  add_space<larder::PinnedSpace>("pinned");
  add_space<larder::HostSpace, Kokkos::DefaultHostExecutionSpace>("host");
}

}  // namespace bench
