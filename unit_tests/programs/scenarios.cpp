// Whole programs, for what shows only at start-up, at finalize or in the exit status.
// test_programs.py runs them by name.

#include <sys/resource.h>

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <csignal>
#include <iostream>
#include <map>
#include <optional>

#include <larder/larder.hpp>

namespace scenario {

using Vector = Kokkos::View<double*, larder::DeviceSpace>;

Vector outlives_main;
larder::PagedView<int*> paged_outlives_main;
Vector freed_by_hook;

// Made before Kokkos starts, so destroyed after the exit handlers that are registered as it does.
struct {
  std::optional<Kokkos::ScopeGuard> kokkos;
  Vector view;
} application;

void late_frees() {
  outlives_main = Vector("static/survivor", 100);
  paged_outlives_main =
      larder::PagedView<int*>::create(larder::Store::open("ram:1M"), "static/paged", {10});
  freed_by_hook = Vector("static/freed by a hook", 100);
  static larder::MemoryResource resource("static/container");
  static const std::pmr::vector<int> container(10, &resource);
}

void fill_and_sum(const larder::PagedView<double*>& x, double value, double& sum) {
  larder::parallel_reduce(
      x.size(), larder::uses(larder::updates(x)),
      KOKKOS_LAMBDA(std::size_t i, double& own) { own += x(i) += value; }, sum);
}

// The sizes follow LARDER_LIMIT_HOST, as they are for one of 96 MiB.
void one_limit() {
  const std::size_t limit = larder::settings().limit_host;
  const std::size_t size =
      (limit != larder::unlimited ? limit / 96 : 1U << 20) * 160 / sizeof(double);
  using Paged = larder::PagedView<double*>;
  const std::array views{Paged::create(larder::Store::temporary(), "x", {size}),
                         Paged::create(larder::Store::temporary(), "x", {size}), Paged("x", size)};
  double sum = 0;
  for (const Paged& x : views) fill_and_sum(x, 1, sum);
  const Kokkos::View<double*, larder::HostSpace> on_host("on the host", size * 64 / 160);
  const Vector on_device("on the device", size * 40 / 160);
  for (const Paged& x : views) {
    fill_and_sum(x, 2, sum);
    std::cout << "mean " << sum / static_cast<double>(size) << '\n';
  }
  rusage used{};
  ::getrusage(RUSAGE_SELF, &used);
  std::cout << "peak " << used.ru_maxrss / 1024 << " MiB\n";
}

void small_address_space() {
  const rlimit limit{4'096'000'000, 4'096'000'000};
  if (::setrlimit(RLIMIT_AS, &limit) == 0) one_limit();
}

void unchecked_failure() {
  const auto y = larder::PagedView<int*>::create(larder::Store::temporary(), "forgotten", {10});
  Kokkos::parallel_for(
      Kokkos::TeamPolicy<>(1, 1), KOKKOS_LAMBDA(const larder::Team& team) {
        larder::Pager pager(team, y.pins(1));
        (void)pager.fetch(y, {0, 11}, larder::read);
      });
}

// Nobody waits for the checkpoints. HOME_STORE names the tiers.
void background_checkpoints() {
  const char* const tiers = std::getenv("HOME_STORE");
  const auto store = larder::Store::open(tiers != nullptr ? tiers : "");
  const auto u = larder::PagedView<double*>::create(store, "u", {4096}, {.page_bytes = 8192});
  const Vector v("v", 4096);
  for (int step = 1; step <= 3; ++step) {
    u.write({0, 2048}, std::vector<double>(2048, step).data());
    Kokkos::deep_copy(v, -step);
    if (step < 3) larder::checkpoint_async(store, "run", step, {{"u", u}, {"v", v}});
  }
}

void limits() {
  const Vector view("limits/view", 1000);
  std::cout << larder::settings().limit_host << ' ' << larder::settings().limit_device << '\n';
}

void hostile_labels() {
  std::string deep;
  for (int i = 0; i < 10'000; ++i) deep += "d/";
  std::vector<Vector> views;
  for (const std::string& label : std::vector<std::string>{
           "a \"quoted\" \\ label\nwith a line", "</script><script>document.title='run'</script>",
           "<img src=x onerror=\"document.title='run'\">/<!--", "bad \xff\xfe bytes/é", "",
           "{{report}}", "__proto__/constructor", std::string(1 << 20, 'x'), deep}) {
    const Kokkos::Profiling::ScopedRegion region(label);
    views.emplace_back(label, 1000 * (views.size() + 1));
  }
}

// The peak is one event among many, on more shelves than the ledger keeps.
void many_events() {
  for (int i = 0; i < 300'000; ++i) {
    const auto held = larder::track("churn/" + std::to_string(i) + "/x", nullptr, 1000 + i % 1000,
                                    larder::Where::device);
    if (i == 123'000) larder::track("spike/x", nullptr, 1'000'000, larder::Where::device).reset();
  }
}

void killed() {
  Kokkos::Profiling::pushRegion("doomed");
  const Vector kept("killed/kept", 10);
  for (int i = 0; i < 100; ++i) const Vector temporary("killed/temporary", 20);
  (void)std::raise(SIGKILL);
}

void out_of_memory() {
  const Vector holder("solver/holder", 1000);
  try {
    const Vector too_much("solver/too much", 1'000'000);
  } catch (const std::bad_alloc&) {
    (void)std::raise(SIGKILL);
  }
}

void count_fences() {
  static int fences = 0;
  const Vector view("fences/view", 10);
  Kokkos::Tools::Experimental::set_begin_fence_callback(
      [](const char* name, std::uint32_t, std::uint64_t*) {
        // Some backends fence for reasons of their own.
        if (std::string_view(name).starts_with("Kokkos::Tools")) ++fences;
      });
  {
    const Kokkos::Profiling::ScopedRegion region("watched");
    const Vector inner(Kokkos::view_alloc(Kokkos::WithoutInitializing, "fences/inner"), 10);
    Kokkos::parallel_for(10, KOKKOS_LAMBDA(int i) { view(i) = i; });
  }
  std::cout << "fences " << fences << '\n';
  Kokkos::fence();
}

}  // namespace scenario

int main(int argc, char** argv) try {
  using namespace scenario;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.at(0) == "export") {
    larder::export_chrome_trace(arguments.at(1), std::cout);
    return 0;
  }
  const std::map<std::string, void (*)()> scenarios{
      {"late_frees", late_frees},
      {"one_limit", one_limit},
      {"small_address_space", small_address_space},
      {"unchecked_failure", unchecked_failure},
      {"hostile_labels", hostile_labels},
      {"many_events", many_events},
      {"killed", killed},
      {"limits", limits},
      {"background_checkpoints", background_checkpoints},
      {"out_of_memory", out_of_memory},
      {"count_fences", count_fences}};
  if (arguments.at(0) == "static_guard") {
    application.kokkos.emplace(argc, argv);
    application.view = Vector("application/view", 100);
    scenarios.at(arguments.at(1))();
    return 0;
  }
  Kokkos::push_finalize_hook([] { freed_by_hook = {}; });  // Runs after Larder's.
  const Kokkos::ScopeGuard kokkos(argc, argv);
  scenarios.at(arguments.at(0))();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
