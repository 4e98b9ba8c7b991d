#pragma once

// A five-point stencil that a chain runs over Views, and plain loops over vectors.

#include "paged/paged_fixture.hpp"

namespace larder::test {

using Plane = PagedView<Number**>;
using Square = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

template <class View>
KOKKOS_FUNCTION Number mixed_at(const View& u, int i, int j) {
  return u(i, j) + 3 * u(i - 1, j) + 5 * u(i + 1, j) + 7 * u(i, j - 1) + 11 * u(i, j + 1);
}

template <class View>
struct Mix {
  View from, to;
  KOKKOS_FUNCTION void operator()(int i, int j) const { to(i, j) = mixed_at(from, i, j); }
};

struct Total {
  Plane u;
  KOKKOS_FUNCTION void operator()(int i, int j, Number& sum) const { sum += u(i, j); }
};

struct Sheet {
  Sheet(int height, int width, Edge rule)
      : rows(height), columns(width), edge(rule), values(place(height, 0)) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i * i + 1;
  }

  std::size_t place(int i, int j) const {
    return static_cast<std::size_t>(i) * static_cast<std::size_t>(columns) +
           static_cast<std::size_t>(j);
  }
  int inside(int index, int size) const {
    return edge == Edge::periodic ? (index + size) % size : std::clamp(index, 0, size - 1);
  }
  Number operator()(int i, int j) const {
    return values[place(inside(i, rows), inside(j, columns))];
  }

  void mix() {
    const Sheet& u = *this;
    std::vector<Number> next;
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j)
        next.push_back(u(i, j) + 3 * u(i - 1, j) + 5 * u(i + 1, j) + 7 * u(i, j - 1) +
                       11 * u(i, j + 1));
    }
    values = next;
  }

  int rows, columns;
  Edge edge;
  std::vector<Number> values;
};

/// Two Views that swap, each with a cache of a part of it, and what the first should hold.
struct Mixing {
  Mixing(const Store& store, int rows, int columns, std::size_t part, Edge edge = Edge::clamped)
      : expected(rows, columns, edge), u(make(store, "u", part)), next(make(store, "next", part)) {
    u.write({0, u.size()}, expected.values.data());
  }

  std::size_t bytes() const { return expected.values.size() * sizeof(Number); }
  Square all() const { return {{0, 0}, {expected.rows, expected.columns}}; }
  Plane make(const Store& store, const char* name, std::size_t part) const {
    return Plane::create(
        store, name,
        {static_cast<std::size_t>(expected.rows), static_cast<std::size_t>(expected.columns)},
        {.page_bytes = 2 * KiB, .cache_bytes = bytes() / part});
  }

  void record(Chain& chain, int steps) {
    for (int step = 0; step < steps; ++step, std::swap(u, next)) {
      chain.parallel_for("mix", all(), uses(reads(u, {1, expected.edge}), overwrites(next)),
                         Mix<Plane>{u, next});
      expected.mix();
    }
  }
  bool is_right() const { return read_all(u) == expected.values; }

  Sheet expected;
  Plane u, next;
};

}  // namespace larder::test
