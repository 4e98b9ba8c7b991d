// A Kokkos program that knows nothing of Larder. Its first argument chooses what it does.

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace plain {

using Vector = Kokkos::View<double*>;
using Exec = Kokkos::DefaultExecutionSpace;
using Words = std::vector<std::string>;

Vector temporary(const std::string& label, std::size_t size) {
  return Vector(Kokkos::view_alloc(Exec(), Kokkos::WithoutInitializing, label), size);
}

void step(const Vector& u, const Vector& a, const Vector& b, const Vector& c) {
  const Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::size_t>> all(0, u.size());
  Kokkos::parallel_for("a", all, KOKKOS_LAMBDA(std::size_t i) { a(i) = 0.5 * u(i) + 1; });
  Kokkos::parallel_for("b", all, KOKKOS_LAMBDA(std::size_t i) { b(i) = a(i) - u(i); });
  Kokkos::parallel_for("c", all, KOKKOS_LAMBDA(std::size_t i) { c(i) = a(i) + b(i); });
  Kokkos::parallel_for("u", all, KOKKOS_LAMBDA(std::size_t i) { u(i) += 0.25 * c(i); });
}

// solve SIZE STEPS: one field, and three temporaries of its size in each step.
void solve(const Words& words) {
  const std::size_t size = std::stoul(words.at(1));
  Vector u("solver/u", size);
  for (int left = std::stoi(words.at(2)); left > 0; --left) {
    Kokkos::Profiling::pushRegion("step");
    Kokkos::Profiling::pushRegion("step::flux");
    const Vector a("flux/a", size);
    Kokkos::Profiling::popRegion();
    step(u, a, temporary("work/b", size), Vector("c", size));
    Kokkos::Profiling::popRegion();
  }
  temporary("empty/view", 0);
  Kokkos::resize(u, size / 2);
  Kokkos::kokkos_free(Kokkos::kokkos_realloc(Kokkos::kokkos_malloc("raw/bytes", 100), 200));
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), u);
  double sum = 0;
  for (std::size_t i = 0; i < host.size(); ++i) sum += host(i);
  std::printf("sum %.17g of %s\n", sum, u.label().c_str());
}

// crash: dies with one View live and one freed.
void crash(const Words& /*words*/) {
  const Vector kept("crash/kept", 1000);
  temporary("crash/freed", 10);
  std::raise(SIGKILL);
}

// quit STATUS: leaves without finalizing, and with a View live.
void quit(const Words& words) {
  static const Vector* const kept = new Vector("quit/kept", 1000);
  std::printf("kept %zu\n", kept->size());
  std::exit(std::stoi(words.at(1)));
}

// threads: each makes Views and checks that no other writes to them.
void threads(const Words& /*words*/) {
  std::atomic<int> wrong{0};
  const auto work = [&](int mark) {
    for (int round = 0; round < 200; ++round) {
      const Kokkos::View<int*, Kokkos::HostSpace> view(
          Kokkos::view_alloc(Kokkos::WithoutInitializing, "threads/view"), 100 + round);
      std::fill_n(view.data(), view.size(), mark);
      std::this_thread::yield();
      wrong += std::count(view.data(), view.data() + view.size(), mark) != 100 + round ? 1 : 0;
    }
  };
  std::vector<std::thread> all;
  all.reserve(4);
  for (int mark = 0; mark < 4; ++mark) all.emplace_back(work, mark);
  for (std::thread& each : all) each.join();
  std::printf("wrong %d\n", wrong.load());
}

// in_flight: frees a View that another thread's kernel still uses, and allocates again.
void in_flight(const Words& /*words*/) {
  using HostVector = Kokkos::View<double*, Kokkos::HostSpace>;
  const auto make = [] {
    return HostVector(Kokkos::view_alloc(Kokkos::WithoutInitializing, "v"), 1000);
  };
  HostVector used = make();
  const double* const address = used.data();
  std::atomic<int> stage{0};
  std::thread kernel([&] {
    Kokkos::parallel_for(Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, 1), [&](int) {
      const Kokkos::Timer timer;  // A free that fences would wait for this kernel for ever.
      for (stage = 1; stage == 1 && timer.seconds() < 20;) std::this_thread::yield();
    });
  });
  while (stage == 0) std::this_thread::yield();
  used = HostVector();
  const HostVector during = make();
  stage = 2;
  kernel.join();
  std::vector<HostVector> after(4000);
  std::generate(after.begin(), after.end(), make);
  const auto is_there = [&](const HostVector& view) { return view.data() == address; };
  std::printf("reused during %d, after %d\n", static_cast<int>(is_there(during)),
              static_cast<int>(std::any_of(after.begin(), after.end(), is_there)));
}

// A space of the user's own that draws on the host's, and announces the block under its own name.
void forward(const Words& /*words*/) {
  const Kokkos::HostSpace space;
  const auto own = Kokkos::Tools::make_space_handle("Own");
  std::array<void*, 2> blocks{};
  for (void*& block : blocks) {
    block = space.allocate("forwarded", 1128, 1000);
    Kokkos::Tools::allocateData(own, "forwarded", block, 1000);
  }
  std::printf("distinct %d\n", static_cast<int>(blocks[0] != blocks[1]));
  for (void* const block : blocks) {
    Kokkos::Tools::deallocateData(own, "forwarded", block, 1000);
    space.deallocate("forwarded", block, 1128, 1000);
  }
}

// time BYTES: the step with temporaries over the step without, in rounds in turn. It prints the
// quartiles, and both times of the median round.
void time(const Words& words) {
  const std::size_t size = std::stoul(words.at(1)) / sizeof(double);
  const std::size_t steps = std::clamp<std::size_t>((std::size_t{16} << 20) / size, 1, 1000);
  const Vector u("u", size);
  const std::vector kept{Vector("a", size), Vector("b", size), Vector("c", size)};
  const auto seconds_of = [&](bool with_temporaries) {
    const Kokkos::Timer timer;
    for (std::size_t i = 0; i < steps; ++i) {
      if (with_temporaries) {
        step(u, temporary("a", size), temporary("b", size), temporary("c", size));
      } else {
        step(u, kept[0], kept[1], kept[2]);
      }
    }
    Kokkos::fence();
    return timer.seconds();
  };
  seconds_of(true);
  std::vector<std::pair<double, double>> rounds(15);
  for (auto& [ratio, without] : rounds) {
    without = seconds_of(false) / static_cast<double>(steps);
    ratio = seconds_of(true) / static_cast<double>(steps) / without;
  }
  // Every step adds exactly a half.
  const double expected = static_cast<double>((2 * rounds.size() + 1) * steps) / 2;
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), u);
  if (std::count(host.data(), host.data() + size, expected) != static_cast<std::ptrdiff_t>(size))
    Kokkos::abort("the steps' result is wrong");
  std::sort(rounds.begin(), rounds.end());
  const auto [ratio, without] = rounds[7];
  std::printf("%g %g %g %g %g\n", rounds[4].first, ratio, rounds[11].first, ratio * without,
              without);
}

}  // namespace plain

int main(int count, char** words) {
  const std::map<std::string, void (*)(const plain::Words&)> scenarios{
      {"solve", plain::solve},     {"crash", plain::crash},         {"quit", plain::quit},
      {"threads", plain::threads}, {"in_flight", plain::in_flight}, {"time", plain::time},
      {"forward", plain::forward}};
  // Memory from before Kokkos, and so before any pool, with a View's header and sizes.
  const Kokkos::HostSpace space;
  void* const early = space.allocate("early", 1128, 1000);
  Kokkos::initialize(count, words);
  space.deallocate("early", early, 1128, 1000);
  scenarios.at(words[1])({words + 1, words + count});
  Kokkos::finalize();
}
