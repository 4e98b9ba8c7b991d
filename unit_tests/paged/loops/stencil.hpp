#pragma once

#include <random>

#include "paged/paged_fixture.hpp"

namespace larder::test {

template <std::size_t rank, class T = Number>
struct Pointers : Pointers<rank - 1, T*> {};
template <class T>
struct Pointers<0, T> {
  using type = T;
};

template <class View, std::size_t rank, std::size_t... axis>
KOKKOS_FUNCTION auto& element(const View& view, const Index<rank>& index,
                              std::index_sequence<axis...> /*axes*/) {
  return view(index[axis]...);
}

/// out = a hash of the neighbourhood in `in`, in order, and of the element's place; sum += out.
template <std::size_t rank>
struct Hashing {
  Index<rank> halo;
  Index<rank> shape;
  Kokkos::View<const Number*> salt;

  template <class Tile, class In, class Out, class Sum>
  KOKKOS_FUNCTION void operator()(const Tile& tile, const In& in, const Out& out,
                                  const Sum& sum) const {
    tile.for_each(Point<Tile, In, Out, Sum>{*this, tile, in, out, sum});
  }

  template <class Tile, class In, class Out, class Sum>
  struct Point {
    const Hashing& stencil;
    const Tile& tile;
    const In& in;
    const Out& out;
    const Sum& sum;

    template <class... Indices>
    KOKKOS_FUNCTION void operator()(Indices... indices) const {
      const Index<rank> at{indices...};
      std::size_t flat = 0;
      std::size_t neighbours = 1;
      for (std::size_t axis = 0; axis < rank; ++axis) {
        flat = flat * stencil.shape[axis] + tile.box.begin[axis] + at[axis];
        neighbours *= 2 * stencil.halo[axis] + 1;
      }
      Number hash = stencil.salt(flat);
      for (std::size_t n = 0; n < neighbours; ++n) {
        Index<rank> near = at;
        for (std::size_t axis = rank, rest = n; axis-- > 0; rest /= 2 * stencil.halo[axis] + 1)
          near[axis] += rest % (2 * stencil.halo[axis] + 1);
        hash = hash * 31 + element(in, near, std::make_index_sequence<rank>());
      }
      out(indices...) = hash;
      sum(indices...) += hash;
    }
  };
};

/// A seeded draw of a loop, and its answer by a plain loop over whole arrays in C order.
template <std::size_t rank, class InLayout, class OutLayout>
class Stencil {
 public:
  template <class Layout>
  using Field = PagedView<typename Pointers<rank>::type, Layout>;

  explicit Stencil(std::mt19937& random) {
    constexpr std::array primes{2, 3, 5, 7, 11, 13, 29, 53, 211, 1009};
    constexpr std::size_t choices = rank == 1   ? 10
                                    : rank == 2 ? 8
                                    : rank == 3 ? 6
                                    : rank == 4 ? 3
                                                : 1;
    const bool aligned = random() % 2 == 0;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      shape_.push_back(primes[std::max(random() % choices, random() % choices)]);
      for (auto& page : pages_)
        page.push_back(aligned && &page != pages_.data()
                           ? pages_[0][axis]
                           : 1 + random() % (shape_[axis] + 1) / (1 + random() % 3));
      halo_.width.values[axis] = static_cast<std::int64_t>(
          random() % 8 == 0 && rank < 3 ? 7 : random() % (rank < 4 ? 3 : 2));
      halo_.edge.values[axis] = Edge(random() % 3);
      box_.begin[axis] = random() % 4 == 0 ? random() % shape_[axis] : 0;
      box_.end[axis] =
          shape_[axis] - (random() % 4 == 0 ? random() % (shape_[axis] - box_.begin[axis]) : 0);
    }
    halo_.value = random();
    for (std::size_t i = 0; i < shape_.product(); ++i) start_.push_back(random());
    expected_out_ = expected_sum_ = start_;
    detail::for_each_index(detail::section_of(box_), detail::c_order(rank),
                           [&](const Axes& at) { expect(at); });
  }

  /// The frames that would hold all three Views.
  std::size_t pages() const {
    std::size_t all = 0;
    for (const auto& page : pages_)
      all += detail::Grid(shape_, page, detail::c_order(rank), 1).page_count();
    return all;
  }

  /// Returns the evictions.
  std::size_t check(std::size_t frames, Transport transport, int team_size) const {
    std::size_t frame_bytes = 0;
    for (const auto& page : pages_)
      frame_bytes = std::max(frame_bytes, Axes(page).product() * sizeof(Number));
    const PageCache cache(frames * frame_bytes, frame_bytes);
    const auto in = make<InLayout>(0, cache, transport);
    const auto out = make<OutLayout>(1, cache, transport);
    const auto sum = make<InLayout>(2, cache, transport);
    const Kokkos::View<Number*> salt("salt", start_.size());
    Kokkos::deep_copy(salt,
                      Kokkos::View<const Number*, Kokkos::HostSpace>(start_.data(), start_.size()));
    for_each_tile(
        "test::stencil",
        TilePolicy(box_, reads(in, halo_), overwrites(out), updates(sum)).set_team_size(team_size),
        Hashing<rank>{halo_.width.values, in.box().end, salt});
    EXPECT_EQ(in_c_order(out), expected_out_);
    EXPECT_EQ(in_c_order(sum), expected_sum_);
    EXPECT_TRUE(is_at_rest(in));
    return in.stats().evictions + out.stats().evictions;
  }

 private:
  Axes strides() const {
    return detail::StridedBox::dense(Section::whole(shape_), detail::c_order(rank), 1).strides;
  }

  template <class Layout>
  Field<Layout> make(std::size_t which, const PageCache& cache, Transport transport) const {
    std::array<std::size_t, rank> extents{};
    std::ranges::copy(shape_, extents.begin());
    const auto view = Field<Layout>::create(
        Store::open("ram:1MiB"), "field", extents,
        {.page_shape = pages_[which], .cache = cache, .transport = transport});
    view.handle().write(Section::whole(shape_), start_.data(), false, strides());
    return view;
  }

  template <class View>
  std::vector<Number> in_c_order(const View& view) const {
    std::vector<Number> values(start_.size());
    view.handle().read(Section::whole(shape_), values.data(), strides());
    return values;
  }

  void expect(const Axes& at) {
    Section around = Section::whole(at);
    std::size_t flat = 0;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      around.end[axis] = 2 * static_cast<std::size_t>(halo_.width.values[axis]) + 1;
      flat = flat * shape_[axis] + at[axis];
    }
    Number hash = start_[flat];
    detail::for_each_index(around, detail::c_order(rank), [&](const Axes& offset) {
      std::int64_t source = 0;
      bool outside = false;
      for (std::size_t axis = 0; axis < rank; ++axis) {
        const auto size = static_cast<std::int64_t>(shape_[axis]);
        const std::int64_t index =
            static_cast<std::int64_t>(at[axis] + offset[axis]) - halo_.width.values[axis];
        const Edge edge = halo_.edge.values[axis];
        outside = outside || (edge == constant && (index < 0 || index >= size));
        source = source * size + (edge == periodic ? (index + 8 * size) % size
                                                   : std::clamp<std::int64_t>(index, 0, size - 1));
      }
      hash = hash * 31 + (outside ? halo_.value : start_[static_cast<std::size_t>(source)]);
    });
    expected_out_[flat] = hash;
    expected_sum_[flat] += hash;
  }

  Axes shape_;
  std::array<std::vector<std::size_t>, 3> pages_;
  Halo<Number, rank> halo_;
  Box<rank> box_;
  std::vector<Number> start_, expected_out_, expected_sum_;
};

}  // namespace larder::test
