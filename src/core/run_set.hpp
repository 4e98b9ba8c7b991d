#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <vector>

namespace larder::detail {

/// Bytes that lie side by side.
struct Run {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
  bool operator==(const Run&) const = default;
};

/// Any number of runs, merged where they touch.
class RunSet {
 public:
  bool empty() const { return begins_.empty(); }
  std::size_t size() const { return begins_.size(); }

  /// The parts that lie in `run`, in order.
  std::vector<Run> within(Run run) const {
    std::vector<Run> parts;
    for (auto part = begins_.upper_bound(run.begin);
         part != begins_.end() && part->second < run.end; ++part) {
      parts.push_back({std::max(part->second, run.begin), std::min(part->first, run.end)});
    }
    return parts;
  }
  std::vector<Run> all() const { return within({0, SIZE_MAX}); }

  bool covers(Run run) const {
    const auto part = begins_.lower_bound(run.end);
    return part != begins_.end() && part->second <= run.begin;
  }

  void add(Run run) {
    auto part = begins_.lower_bound(run.begin);
    for (; part != begins_.end() && part->second <= run.end; part = begins_.erase(part)) {
      run = {std::min(part->second, run.begin), std::max(part->first, run.end)};
    }
    begins_[run.end] = run.begin;
  }

  void subtract(Run run) {
    add(run);
    const auto around = begins_.extract(begins_.lower_bound(run.end));
    if (around.mapped() < run.begin) begins_[run.begin] = around.mapped();
    if (run.end < around.key()) begins_[around.key()] = run.end;
  }

 private:
  std::map<std::size_t, std::size_t> begins_;  ///< By their ends.
};

}  // namespace larder::detail
