#pragma once

#include <functional>
#include <iomanip>
#include <string>
#include <string_view>

#include <larder/larder.hpp>

#include "core/text.hpp"

// Each trial returns what it has shown, and throws if anything was wrong.
namespace larder::check {

using detail::concat;
using detail::MiB;
using Exec = Kokkos::DefaultExecutionSpace;

enum class Length : std::uint8_t { brief, full };

std::string try_reuse(Length length);
std::string try_out_of_memory(Length length);
std::string try_pager(Length length);
std::string try_generations(Length length);
std::string try_loops(Length length);
std::string try_chain(Length length);
std::string try_checkpoint(Length length);
std::string time_allocation(Length length);
std::string time_streaming(Length length);
std::string time_stencil(Length length);

/// One of three, for a device that the host's processor plays, for no device, and for a GPU.
std::size_t as_suits_the_device(std::size_t played, std::size_t none, std::size_t gpu);

inline void expect(bool is_so, std::string_view otherwise) {
  if (!is_so) throw Error(std::string(otherwise));
}

/// Names the first element that is not `reference(i)`.
template <class Values, class Reference>
void expect_each(std::string_view what, const Values& values, const Reference& reference) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] != reference(i))
      throw Error(concat("element ", i, " of ", what, " is ", std::setprecision(17), values[i],
                         ", not ", reference(i)));
  }
}

template <class View>
auto values_of(const View& paged) {
  std::vector<typename View::non_const_value_type> values(paged.size());
  paged.read({0, paged.size()}, values.data());
  return values;
}

/// Returns how many there were.
template <class View>
std::uint64_t expect_evictions(const View& paged) {
  const std::uint64_t evictions = paged.stats().evictions;
  expect(evictions != 0, concat("no page of ", paged.label(), " was evicted, so nothing is shown"));
  return evictions;
}

/// Runs both in turns, after a turn to warm up, and tells their median times. Slow ones get fewer
/// turns.
void compare(std::string_view name, const std::function<void()>& own, std::string_view peer_name,
             const std::function<void()>& peer, Length length);

}  // namespace larder::check
