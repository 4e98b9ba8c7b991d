// The program behind `larder check`.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "check/protocol.hpp"
#include "check/trials.hpp"
#include "core/system/cores.hpp"
#include "spaces/pools.hpp"

namespace larder::check {
namespace {

using Trial = std::string (*)(Length);

Trial trial_named(std::string_view name) {
  const std::array<Trial, trial_names.size()> trials{
      try_reuse, try_out_of_memory, try_pager,       try_generations, try_loops,
      try_chain, try_checkpoint,    time_allocation, time_streaming,  time_stencil};
  const auto* const found = std::ranges::find(trial_names, name);
  expect(found != trial_names.end(), "there is no such trial");
  return trials.at(static_cast<std::size_t>(found - trial_names.begin()));
}

// The first break ends a line that a tool may have left open.
template <class... Fields>
void tell(std::string_view kind, const Fields&... fields) {
  std::cout << concat('\n', prefix, kind, ('\t' + detail::printable(concat(fields)))..., '\n')
            << std::flush;
}

void tell_facts() {
  tell("fact", "kokkos",
       concat(KOKKOS_VERSION / 10000, '.', KOKKOS_VERSION / 100 % 100, '.', KOKKOS_VERSION % 100));
  tell("fact", "backend", Exec::name());
  tell("fact", "compiler", __VERSION__);
  detail::Pools& pools = detail::pools();
  detail::Runtime* const runtime = pools.devices().runtime();
  const detail::Runtime::Description description =
      runtime != nullptr ? runtime->describe(pools.default_device())
                         : detail::Runtime::Description{"the host's processor", "none"};
  tell("fact", "device",
       concat(description.device, ", ",
              format_size(pools.pool(Where::device, pools.default_device()).capacity())));
  tell("fact", "driver", description.driver);
  tell("fact", "threads",
       concat(Kokkos::DefaultHostExecutionSpace().concurrency(),
              " of Kokkos's on the host; Larder's use ", detail::cores_for_threads().size(), " of ",
              detail::given_cores().size(), " cores"));
}

double seconds_of(const std::function<void()>& work) {
  Kokkos::fence();
  const auto start = std::chrono::steady_clock::now();
  work();
  Kokkos::fence();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

bool run_trial(std::string_view name, Length length) {
  tell("begin", name);
  const Settings before = settings();
  bool is_right = true;
  std::string detail;
  try {
    detail = trial_named(name)(length);
  } catch (const std::exception& error) {
    is_right = false;
    detail = error.what();
  }
  configure(before);
  trim();
  tell(is_right ? "right" : "wrong", detail);
  return is_right;
}

int run(std::vector<std::string_view> words) {
  if (words.empty() || (words[0] != "short" && words[0] != "full")) {
    std::cerr
        << "usage: larder-check short|full [TRIAL...]\n'larder check' runs it under deadlines.\n";
    return 2;
  }
  const Length length = words[0] == "short" ? Length::brief : Length::full;
  words.erase(words.begin());
  if (words.empty()) words.assign(trial_names.begin(), trial_names.end());
  const Kokkos::ScopeGuard kokkos{Kokkos::InitializationSettings()};
  tell_facts();
  Settings impatient = settings();
  impatient.paging_timeout = impatient.generation_timeout = 15;
  configure(impatient);
  bool are_all_right = true;
  for (const std::string_view name : words)
    are_all_right = run_trial(name, length) && are_all_right;
  return are_all_right ? 0 : 1;
}

}  // namespace

std::size_t as_suits_the_device(std::size_t played, std::size_t none, std::size_t gpu) {
  detail::Runtime* const runtime = detail::pools().devices().runtime();
  if (runtime == nullptr) return none;
  static const bool is_played = runtime->describe(detail::pools().default_device()).is_processor;
  return is_played ? played : gpu;
}

void compare(std::string_view name, const std::function<void()>& own, std::string_view peer_name,
             const std::function<void()>& peer, Length length) {
  own();
  peer();
  std::vector<double> own_times;
  std::vector<double> peer_times;
  double seconds_left = length == Length::brief ? 1 : 10;
  while (own_times.size() < 7 && seconds_left > 0) {
    seconds_left -= own_times.emplace_back(seconds_of(own));
    seconds_left -= peer_times.emplace_back(seconds_of(peer));
  }
  std::ranges::sort(own_times);
  std::ranges::sort(peer_times);
  tell("timing", name, peer_name, own_times[own_times.size() / 2],
       peer_times[peer_times.size() / 2]);
}

}  // namespace larder::check

int main(int count, char** words) {
  try {
    return larder::check::run({words + std::min(count, 1), words + count});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
