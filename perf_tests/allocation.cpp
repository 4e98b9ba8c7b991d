// The cost of an allocation and its free. No memory is touched.

#include <cmath>
#include <deque>
#include <filesystem>
#include <latch>
#include <map>
#include <random>
#include <thread>

#include <larder/backend/stock_spaces.hpp>
#include <larder/ledger/trace.hpp>

#include "comparison.hpp"
#include "peer_spaces.hpp"
#include "peers.hpp"

namespace bench {
namespace {

/// Each step frees the block in a slot, if there is one, and puts one of `bytes` there, if any.
struct Script {
  struct Step {
    std::size_t slot;
    std::size_t bytes;
  };
  std::size_t slots = 0;
  std::size_t stream_count = 1;
  std::vector<Step> steps{};
};

// Stock device memory takes a hundred times as long.
std::size_t calls_a_round() { return is_short ? 200 : larder::detail::has_device ? 2000 : 20'000; }

// Replaces live blocks at random, with sizes spread evenly over the exponents.
Script churn_of(std::size_t blocks, double least_exponent, double most_exponent) {
  std::mt19937 random(1);
  std::uniform_real_distribution<> exponent(least_exponent, most_exponent);
  Script script{blocks};
  for (std::size_t i = 0; i < blocks + 16 * calls_a_round(); ++i)
    script.steps.push_back({i < blocks ? i : random() % blocks,
                            static_cast<std::size_t>(std::exp2(exponent(random)))});
  return script;
}

Script script_of_trace(const std::string& path) {
  Script script;
  std::map<std::uint64_t, std::size_t> slots;
  std::vector<std::size_t> unused;
  for (larder::TraceReader trace(path); const auto event = trace.next();) {
    if (event->kind == larder::TraceEvent::Kind::allocate && event->bytes != 0) {
      if (unused.empty()) unused.push_back(script.slots++);
      script.steps.push_back({slots[event->id] = unused.back(), event->bytes});
      unused.pop_back();
    } else if (event->kind == larder::TraceEvent::Kind::free && slots.contains(event->id)) {
      script.steps.push_back({unused.emplace_back(slots.extract(event->id).mapped()), 0});
    }
  }
  if (script.steps.empty()) throw std::runtime_error(path + " has no allocations");
  return script;
}

/// Plays a script over and over.
class Player {
 public:
  Player(Allocator peer, const Script& script)
      : peer_(std::move(peer)), script_(script), live_(script.slots) {
    play(script.slots);
  }
  Player(const Player&) = delete;
  ~Player() {
    for (std::size_t slot = 0; slot < live_.size(); ++slot) take({slot, 0});
  }

  const std::string& name() const { return peer_.name; }

  void play(std::size_t steps) {
    for (; steps > 0; --steps) {
      take(script_.steps[next_]);
      if (++next_ == script_.steps.size()) next_ = 0;
    }
  }

  bool has_separate_blocks() const {
    std::map<std::uintptr_t, std::size_t> blocks;
    for (const auto& [block, bytes] : live_) {
      if (bytes == 0) continue;
      if (block == nullptr ||
          !blocks.emplace(reinterpret_cast<std::uintptr_t>(peer_.address(block)), bytes).second)
        return false;
    }
    const auto overlap = [](const auto& low, const auto& high) {
      return low.first + low.second > high.first;
    };
    return std::ranges::adjacent_find(blocks, overlap) == blocks.end();
  }

 private:
  void take(Script::Step step) {
    auto& [block, bytes] = live_[step.slot];
    const std::size_t stream = step.slot & (script_.stream_count - 1);
    if (bytes != 0) peer_.free(block, bytes, stream);
    bytes = step.bytes;
    if (bytes != 0) block = peer_.allocate(bytes, stream);
  }

  Allocator peer_;
  const Script& script_;
  std::vector<std::pair<void*, std::size_t>> live_;
  std::size_t next_ = 0;
};

void play_against_peers(benchmark::State& state, const Allocator& larder, const Script& script,
                        std::size_t steps) {
  Player own(larder, script);
  std::deque<Player> players;
  std::vector<Peer> peers;
  for (const Allocator& peer : installed_peers(Callers::one)) {
    // Its every call searches the live blocks, so such a script would take many minutes.
    if (peer.name == "YAKL" && script.slots > 2000) continue;
    peers.push_back(without_tools(
        peer.name, [steps, &player = players.emplace_back(peer, script)] { player.play(steps); }));
  }
  compare(state, static_cast<double>(steps), [&] { own.play(steps); }, peers);
  require(state, own.has_separate_blocks(), "Larder");
  for (const Player& player : players) require(state, player.has_separate_blocks(), player.name());
}

// The slowest thread's time. Each is warm before any is timed, and busy until all are done.
double seconds_on_threads(benchmark::State& state, const Allocator& peer, const Script& script,
                          unsigned count) {
  std::vector<double> seconds(count);
  std::latch warm(count);
  std::atomic<unsigned> running = count;
  std::atomic<bool> is_sound = true;
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (double& own : seconds) {
      threads.emplace_back([&] {
        Player player(peer, script);
        player.play(2 * calls_a_round());
        warm.arrive_and_wait();
        own = seconds_of([&] { player.play(2 * calls_a_round()); });
        for (--running; running != 0;) player.play(100);
        if (!player.has_separate_blocks()) is_sound = false;
      });
    }
  }
  require(state, is_sound, peer.name);
  return std::ranges::max(seconds);
}

void on_all_cores(benchmark::State& state, const Allocator& larder) {
  const unsigned cores = std::min(std::thread::hardware_concurrency(), 16U);
  const Script script = churn_of(2000 / cores, 8, 24);
  const auto on = [&](const Allocator& peer, unsigned count) {
    return [&, peer, count] { return seconds_on_threads(state, peer, script, count); };
  };
  std::vector<Timed> all{{"", on(larder, cores)}, {"itself on one thread", on(larder, 1)}};
  for (const Allocator& peer : installed_peers(Callers::several)) {
    all.emplace_back(peer.name, [timed = on(peer, cores)] {
      const WithoutTools paused;
      return timed();
    });
  }
  compare_timed(state, 2.0 * static_cast<double>(calls_a_round()), all);
}

void with_many_blocks(benchmark::State& state, const Allocator& larder, std::size_t blocks) {
  const Script many = churn_of(blocks, 8, 14);
  const Script few = churn_of(blocks / 100, 8, 14);
  Player crowded(larder, many);
  Player sparse(larder, few);
  compare(state, static_cast<double>(calls_a_round()), [&] { crowded.play(calls_a_round()); },
          {{"itself with a hundredth", [&] { sparse.play(calls_a_round()); }}});
  require(state, crowded.has_separate_blocks(), "Larder");
}

}  // namespace

void add_allocation(const std::vector<std::string>& traces) {
  const auto add_script = [](const std::string& name, const auto& larder, const auto& script_of) {
    add("allocation/" + name, [=](benchmark::State& state) {
      const Script script = script_of();
      const bool is_trace = name.starts_with("trace");
      const std::size_t length = is_trace && !is_short ? script.steps.size() : 1;
      play_against_peers(state, larder(), script, (calls_a_round() + length - 1) / length * length);
    });
  };
  const std::map<std::string, std::function<Allocator()>> larders{
      {"/pool", larder_pool}, {"/space", [] { return larder_space(false); }}};
  // These go first, as the others leave glibc's heap in pieces.
  for (const auto& [ending, larder] : larders) {
    for (const int exponent : {13, 20})
      add_script("one_size/" + size_name(std::size_t{1} << exponent) + ending, larder,
                 [=] { return churn_of(1, exponent, exponent); });
  }
  for (const auto& [ending, larder] : larders) {
    add_script("churn" + ending, larder, [] { return churn_of(1000, 8, 24); });
    for (const std::string& trace : traces)
      add_script("trace/" + std::filesystem::path(trace).stem().native() + ending, larder,
                 [=] { return script_of_trace(trace); });
    for (const std::size_t blocks : {10'000, 100'000}) {
      add("allocation/many_blocks/" + std::to_string(blocks) + ending,
          [=, make = larder](benchmark::State& state) { with_many_blocks(state, make(), blocks); });
    }
  }
  add_script(
      "streams/space", [] { return larder_space(true); },
      [] {
        Script script = churn_of(4 * streams, 12, 22);
        script.stream_count = streams;
        return script;
      });
  // Last, since a pool that has served several threads batches its frees from then on.
  for (const auto& [ending, larder] : larders)
    add(
        "allocation/all_cores" + ending,
        [make = larder](benchmark::State& state) { on_all_cores(state, make()); }, 7);
}

}  // namespace bench
