#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>

#include <larder/paged/paged_view.hpp>

namespace larder {

/// The verbs of a `Pager` for one host thread, outside kernels. Errors are thrown as `PagingError`.
///
/// It keeps its pages in host memory of its own, and goes through the store, so it never waits
/// for a frame. A fetch that loads a page fences, and sees what kernels and other HostPagers have
/// written up to then. A kernel fails if it uses a writable View while pages of it are pinned here.
class HostPager {
 public:
  template <class... Spaces>
  explicit HostPager(const Pins<Spaces>&... pins) : HostPager({Named{pins.view, pins.count}...}) {}

  HostPager(const HostPager&) = delete;
  HostPager& operator=(const HostPager&) = delete;

  /// Unpins what is left. Bytes that the store refuses are kept: `sync` reports and retries them.
  ~HostPager();

  /// Returns true, so that code can be shared with a `Pager`.
  template <class View>
  bool fetch(const View& view, Range range, Access access) {
    fetch(view.handle(), range, access, std::is_const_v<typename View::value_type>);
    return true;
  }

  template <class View>
  void begin_fetch(const View& view, Range range, Access /*access*/ = Access::read) {
    read_ahead(view.handle(), range);
  }

  template <class View>
  typename View::host_held_type hold(const View& view, Range range) {
    const std::span<std::byte> bytes = held_bytes(view.handle(), range);
    return detail::held_view<typename View::host_held_type>(view, bytes.data(), bytes.size());
  }

  template <class View>
  bool flush(const View& view, Range range) {
    write_back(view.handle(), range);
    return true;
  }

  template <class View>
  void begin_flush(const View& view, Range range) {
    flush(view, range);
  }

  /// If the store fails, the page stays pinned.
  template <class View>
  void unpin(const View& view, Range range) {
    let_go(view.handle(), range);
  }

 private:
  struct Named {
    const detail::ArrayHandle* view;
    std::uint64_t pins;
  };
  class Pages;

  explicit HostPager(std::initializer_list<Named> named);
  Pages& pages_of(const detail::ArrayHandle& view, Range range);
  void fetch(const detail::ArrayHandle& view, Range range, Access access, bool read_only);
  void read_ahead(const detail::ArrayHandle& view, Range range);
  std::span<std::byte> held_bytes(const detail::ArrayHandle& view, Range range);
  void write_back(const detail::ArrayHandle& view, Range range);
  void let_go(const detail::ArrayHandle& view, Range range);

  std::vector<std::unique_ptr<Pages>> views_;
};

}  // namespace larder
