// A Kokkos program that knows nothing of Larder, with the flaws that its arguments name. The tests
// find each line that a finding should name by its comment.

#include <Kokkos_Core.hpp>
#include <Kokkos_DynamicView.hpp>
#include <csignal>
#include <cstdlib>
#include <set>
#include <string>
#include <vector>

namespace faulty {

using Vector = Kokkos::View<double*>;
using Kokkos::view_alloc;
using Kokkos::WithoutInitializing;

constexpr std::size_t large = std::size_t{1} << 19;
constexpr int steps = 24;

std::set<std::string> flaws;
std::vector<void*> forgotten;

void relax(const Vector& u) {
  Kokkos::parallel_for("relax", 100, KOKKOS_LAMBDA(int i) { u(i) = 0.5 * u(i) + 1; });
}

// As Kokkos tells its tools of a copy on a GPU.
template <class Table>
[[gnu::noinline]] void announce_copy(const char* to_space, Table& to, const char* from_space,
                                     const Table& from) {
  using Kokkos::Tools::make_space_handle;
  const auto label_in = [](std::string_view space) {
    return space == "Cuda" ? "table" : "table_mirror";
  };
  Kokkos::Tools::beginDeepCopy(make_space_handle(to_space), label_in(to_space), &to,
                               make_space_handle(from_space), label_in(from_space), &from, 8000);
  Kokkos::Tools::endDeepCopy();
}

void exchange(int step, const Vector& u) {
  static std::array<std::array<double, 1000>, 3> tables{};
  auto& [input, on_device, output] = tables;
  if (!flaws.contains("upload")) input[999] = step;
  announce_copy("Cuda", on_device, "Host", input);
  relax(u);
  announce_copy("Host", output, "Cuda", on_device);
  if (flaws.contains("download")) announce_copy("Host", output, "Cuda", on_device);
}

void fail() {
  const Vector last("late/last", 2000);
  if (flaws.contains("abort")) std::abort();
  if (flaws.contains("segv")) (void)std::raise(SIGSEGV);
  if (flaws.contains("kill")) (void)std::raise(SIGKILL);
  try {
    if (flaws.contains("refusal")) const Vector huge("late/huge", 16 * large);
  } catch (const std::bad_alloc&) {
    std::puts("refused");
  }
}

void run() {
  Vector u("solver/u", 1000);
  std::vector<Vector> blocks;
  for (int block = 0; block < 12; ++block)
    relax(blocks.emplace_back("block_" + std::to_string(block), 1000));
  {
    Vector start("start", large);
    Vector saved;
    if (flaws.contains("zeroing")) saved = Vector("saved", large);  // zeroing
    if (!saved.is_allocated()) saved = Vector(view_alloc(WithoutInitializing, "saved"), large);
    Kokkos::deep_copy(saved, start);
    if (flaws.contains("resize")) Kokkos::resize(start, 2 * large);  // resize_peak
  }
  std::vector<Vector> history;
  Vector log("log", 100);
  using Particles = Kokkos::Experimental::DynamicView<double*>;
  Particles ions("plasma/ions", 1024, large);
  Particles electrons("plasma/electrons", 1024, large);
  for (int step = 0; step < steps; ++step) {
    if (flaws.contains("regions")) Kokkos::Profiling::pushRegion("step " + std::to_string(step));
    if (flaws.contains("growth"))
      history.emplace_back("history_" + std::to_string(step), 500);  // growth
    if (flaws.contains("append")) Kokkos::resize(log, log.size() + 100);
    if (flaws.contains("churn")) relax(Vector("work/flux", 20'000));  // churn
    if (flaws.contains("leak"))
      forgotten.push_back(Kokkos::kokkos_malloc("lost " + std::to_string(step), 800));  // leak
    if (flaws.contains("dynamic")) {
      electrons.resize_serial(3072 * (step + 1));
      ions.resize_serial(2048);
    }
    exchange(step, u);
    if (flaws.contains("regions")) Kokkos::Profiling::popRegion();
  }
  for (int probe = 0; probe < (flaws.contains("probes") ? 500 : 0); ++probe)
    blocks.emplace_back("probe_" + std::to_string(probe), 10);
  if (flaws.contains("dynamic")) relax(Vector("top", 3 * large));
  fail();
}

}  // namespace faulty

int main(int count, char** words) {
  faulty::flaws = {words + 1, words + count};
  Kokkos::initialize();
  faulty::run();
  Kokkos::finalize();
}
