#pragma once

#include "paged/paged_fixture.hpp"

namespace larder::test {

/// A team of one thread, which needs no kernel.
class LoneTeam {
 public:
  LoneTeam(const Numbers& x, const Numbers& table)
      : claims_{{{x.handle().state(), 1}, {table.handle().state(), 1}}},
        leader_(claims_.data(), 2) {
    leader_.enter(0);
  }
  LoneTeam(const LoneTeam&) = delete;
  ~LoneTeam() { run({}); }

  bool run(detail::Call call) {
    detail::Step step = leader_.start(call);
    while (step.kind != detail::Step::done && step.kind != detail::Step::failed)
      step = leader_.advance(call, detail::perform_on_host(step, 0, 1));
    return step.kind == detail::Step::done;
  }

  Number* fetch(const Numbers& view, Range range, Access access) {
    detail::Call call{detail::Call::fetch, view.handle().state(), {range}, access};
    if (!leader_.try_fetch(call) && !run(call)) return nullptr;
    std::byte* const hit = leader_.try_hold(call);
    return reinterpret_cast<Number*>(hit != nullptr ? hit : leader_.hold(call));
  }

 private:
  std::array<detail::Claim, 2> claims_;
  detail::Leader leader_;
};

}  // namespace larder::test
