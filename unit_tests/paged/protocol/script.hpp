#pragma once

#include <initializer_list>

#include "paged/paged_fixture.hpp"

namespace larder::test {

/// One line of what a team does. `add` and `set` hold the range and write to it; `add_again`
/// writes through the View that was held last.
struct Line {
  enum Verb : std::uint8_t {
    read,
    update,
    overwrite,
    begin_fetch,
    add,
    set,
    add_again,
    flush,
    begin_flush,
    unpin,
    update_const,
    read_other,
    second_pager
  };

  Verb verb = read;
  Range range{};
  Number value = 0;  ///< For a fetch or a flush, its generation.
};

struct Script {
  Numbers view;
  std::vector<Line> lines;
  std::size_t pins = 1;
  Numbers other{};
  /// Each team's ranges are this much further on than those of the team before.
  std::size_t stride = 0;
};

/// Launches one kernel in which every team runs the script, and does not check the View.
void run(const Kokkos::TeamPolicy<>& teams, const Script& script);

/// Adds `value` to every element, a page to a team.
inline void add_everywhere(Kokkos::TeamPolicy<> teams, const Numbers& view, Number value) {
  const Range page = view.page_range(0);
  run(teams, {.view = view,
              .lines = {{Line::update, page}, {Line::add, page, value}},
              .stride = page.size()});
}

}  // namespace larder::test
