#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>

#include <larder/paged/detail/protocol/holding.hpp>
#include <larder/paged/paged_view.hpp>

namespace larder {

/// The verbs of a `Pager` for one host thread, outside kernels. Errors are thrown as `PagingError`.
///
/// It keeps its pages in host memory of its own, and goes through the store, so it never waits
/// for a frame. A plain fetch that loads a page fences, and sees what kernels and other HostPagers
/// have written up to then; while it has such pages pinned, a kernel fails if it fetches from the
/// View without a generation. A fetch for `overwrite`, and a fetch or flush with a generation,
/// never wait for the device, so they can feed a running kernel or follow one.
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
  bool fetch(const View& view, Range range, Access access, Generation generation = {}) {
    return pin(view.handle(), {range}, access, std::is_const_v<typename View::value_type>,
               generation);
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  bool fetch(const View& view, const Box<rank>& box, Access access, Generation generation = {}) {
    return pin(view.handle(), detail::Aim<View>(box).target(), access,
               std::is_const_v<typename View::value_type>, generation);
  }

  template <class View>
  void begin_fetch(const View& view, Range range, Access /*access*/ = Access::read) {
    read_ahead(view.handle(), {range});
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  void begin_fetch(const View& view, const Box<rank>& box, Access /*access*/ = Access::read) {
    read_ahead(view.handle(), detail::Aim<View>(box).target());
  }

  template <class View>
  typename View::host_held_type hold(const View& view, Range range) {
    return detail::held_view<typename View::host_held_type>(view, range,
                                                            first_held(view.handle(), {range}));
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  typename View::host_tile_type hold(const View& view, const Box<rank>& box) {
    std::byte* const first = first_held(view.handle(), detail::Aim<View>(box).target());
    return detail::held_view<typename View::host_tile_type>(view, box, first);
  }

  template <class View>
  bool flush(const View& view, Range range, Generation generation = {}) {
    return write_back(view.handle(), {range}, std::is_const_v<typename View::value_type>,
                      generation);
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  bool flush(const View& view, const Box<rank>& box, Generation generation = {}) {
    return write_back(view.handle(), detail::Aim<View>(box).target(),
                      std::is_const_v<typename View::value_type>, generation);
  }

  template <class View>
  void begin_flush(const View& view, Range range, Generation generation = {}) {
    flush(view, range, generation);
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  void begin_flush(const View& view, const Box<rank>& box, Generation generation = {}) {
    flush(view, box, generation);
  }

  /// If the store fails, the page stays pinned.
  template <class View>
  void unpin(const View& view, Range range) {
    let_go(view.handle(), {range});
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  void unpin(const View& view, const Box<rank>& box) {
    let_go(view.handle(), detail::Aim<View>(box).target());
  }

 private:
  struct Named {
    const detail::ArrayHandle* view;
    std::uint64_t pins;
  };
  class Pages;

  explicit HostPager(std::initializer_list<Named> named);
  Pages& pages_of(const detail::ArrayHandle& view);
  bool pin(const detail::ArrayHandle& view, const detail::Target& target, Access access,
           bool read_only, Generation generation);
  void read_ahead(const detail::ArrayHandle& view, const detail::Target& target);
  std::byte* first_held(const detail::ArrayHandle& view, const detail::Target& target);
  bool write_back(const detail::ArrayHandle& view, const detail::Target& target, bool read_only,
                  Generation generation);
  void let_go(const detail::ArrayHandle& view, const detail::Target& target);

  std::vector<std::unique_ptr<Pages>> views_;
};

}  // namespace larder
