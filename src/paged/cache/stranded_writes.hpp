#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "array/geometry/strided.hpp"

namespace larder::detail {

/// Bytes that the store refused from a HostPager that has ended, oldest first. Thread-safe.
class StrandedWrites {
 public:
  void keep(const StridedSpan& in, const Axes& order) {
    Write kept{StridedBox::dense(in.section, order, in.element), Bytes(in.bytes())};
    copy({kept.layout, kept.bytes.data()}, in);
    const std::scoped_lock lock(mutex_);
    writes_.push_back(std::move(kept));
  }

  /// Forgets each that `store` takes without throwing.
  void drain(const std::function<void(const StridedSpan&)>& store) {
    const std::scoped_lock lock(mutex_);
    for (; !writes_.empty(); writes_.pop_front())
      store({writes_.front().layout, writes_.front().bytes.data()});
  }

  /// Calls `read`, and lays them over its result. None can slip into the store between the two.
  void read_under(const StridedSpan& out, const std::function<void()>& read) {
    std::unique_lock lock(mutex_);
    if (writes_.empty()) lock.unlock();
    read();
    if (!lock) return;
    for (const auto& [layout, bytes] : writes_) {
      const Section common = layout.section.within(out.section);
      if (!common.empty()) copy(out.part(common), {layout, bytes.data()});
    }
  }

 private:
  struct Write {
    StridedBox layout;
    Bytes bytes;
  };

  std::mutex mutex_;
  std::deque<Write> writes_;
};

}  // namespace larder::detail
