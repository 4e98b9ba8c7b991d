#pragma once

// What `larder check` and the program that it starts agree on. That program has Kokkos, so it may
// need a GPU's driver to start, and may hang or crash. The command does neither.
//
// It is run as `larder-check short|full [TRIAL...]`, in an empty folder. Its lines of news begin
// with `prefix`, and have fields between tabs:
//   fact NAME VALUE;  begin TRIAL;  timing CASE PEER SECONDS PEER-SECONDS;  right DETAIL;  wrong
//   DETAIL

#include <array>
#include <string_view>

namespace larder::check {

inline constexpr std::string_view prefix = "larder-check\t";

inline constexpr std::array<std::string_view, 10> trial_names{
    "reuse",      "out of memory",    "pager",           "generations",  "loops", "chain",
    "checkpoint", "timed allocation", "timed streaming", "timed stencil"};

}  // namespace larder::check
