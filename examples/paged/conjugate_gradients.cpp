// Conjugate gradients on Poisson's equation in a square, as a CSR matrix. The solver is written
// once. It runs on paged Views in a quarter of the memory that it needs, and on ordinary Views.
//
// usage: larder_conjugate_gradients [SIDE [ITERATIONS]]

#include <iomanip>

#include <larder/larder.hpp>

#include "run.hpp"

namespace poisson {

using larder::overwrites;
using larder::reads;
using larder::updates;
using Position = std::int64_t;
using Rows = Kokkos::RangePolicy<Kokkos::IndexType<Position>>;

/// Where each row's entries begin. A row has itself, and its neighbours inside the square.
struct Pattern {
  Position side;

  KOKKOS_FUNCTION Position begin_of(Position row) const {
    const Position above = Kokkos::min(row, side);
    const Position below = Kokkos::max<Position>(row - (side - 1) * side, 0);
    return 5 * row - above - below - (row + side - 1) / side - row / side;
  }

  /// The entries of some rows.
  larder::Box<1> operator()(const larder::Box<1>& rows) const {
    return {{begin_of(static_cast<Position>(rows.begin[0]))},
            {begin_of(static_cast<Position>(rows.end[0]))}};
  }
};

// Each kernel says what it touches in `uses`, which only the paged version calls.
template <class Loops>
struct Solver {
  template <class Data>
  using View = typename Loops::template View<Data>;
  using Vector = View<double*>;

  struct Assemble {
    Pattern pattern;
    View<Position*> starts, columns;
    Vector values, r, p;

    KOKKOS_FUNCTION void operator()(Position row, double& norm) const {
      const Position side = pattern.side;
      Position at = starts(row) = pattern.begin_of(row);
      if (row + 1 == side * side) starts(row + 1) = pattern.begin_of(row + 1);
      const bool is_inside[] = {row >= side, row % side > 0, true, row % side < side - 1,
                                row < side * (side - 1)};
      const Position steps[] = {-side, -1, 0, 1, side};
      for (int neighbour = 0; neighbour < 5; ++neighbour) {
        if (!is_inside[neighbour]) continue;
        columns(at) = row + steps[neighbour];
        values(at++) = neighbour == 2 ? 4 : -1;
      }
      p(row) = r(row) = static_cast<double>(1 + row % 7);
      norm += r(row) * r(row);
    }
    auto uses() const {
      return larder::uses(overwrites(starts).reach({0}, {1}), overwrites(columns).region(pattern),
                          overwrites(values).region(pattern), overwrites(r), overwrites(p));
    }
  };

  /// q = A p, and p · q.
  struct Multiply {
    Pattern pattern;
    View<Position*> starts, columns;
    Vector values, p, q;

    KOKKOS_FUNCTION void operator()(Position row, double& dot) const {
      double sum = 0;
      for (Position at = starts(row); at < starts(row + 1); ++at)
        sum += values(at) * p(columns(at));
      q(row) = sum;
      dot += p(row) * sum;
    }
    // Under a matrix with no band, it would be reads(p).whole().
    auto uses() const {
      return larder::uses(reads(starts).reach({0}, {1}), reads(columns).region(pattern),
                          reads(values).region(pattern),
                          reads(p).reach({-pattern.side}, {pattern.side}), overwrites(q));
    }
  };

  struct Advance {
    Vector x, r, p, q;
    double alpha;

    KOKKOS_FUNCTION void operator()(Position i, double& norm) const {
      x(i) += alpha * p(i);
      r(i) -= alpha * q(i);
      norm += r(i) * r(i);
    }
    auto uses() const { return larder::uses(updates(x), updates(r), reads(p), reads(q)); }
  };

  struct Turn {
    Vector p, r;
    double beta;

    KOKKOS_FUNCTION void operator()(Position i) const { p(i) = r(i) + beta * p(i); }
    auto uses() const { return larder::uses(updates(p), reads(r)); }
  };

  static Vector solve(const std::string& shelf, Position side, std::size_t iterations) {
    const Pattern pattern{side};
    const Rows rows(0, side * side);
    const auto size = static_cast<std::size_t>(side * side);
    const auto entries = static_cast<std::size_t>(pattern.begin_of(side * side));
    const View<Position*> starts(shelf + "/starts", size + 1);
    const View<Position*> columns(shelf + "/columns", entries);
    const Vector values(shelf + "/values", entries);
    const auto vector = [&](const char* name) { return Vector(shelf + '/' + name, size); };
    const auto [x, r, p, q] = std::array{vector("x"), vector("r"), vector("p"), vector("q")};

    const double first =
        Loops::sum("assemble", rows, Assemble{pattern, starts, columns, values, r, p});
    double norm = first;
    for (std::size_t done = 0; done < iterations && norm > 1e-24 * first; ++done) {
      const double alpha =
          norm / Loops::sum("multiply", rows, Multiply{pattern, starts, columns, values, p, q});
      const double before =
          std::exchange(norm, Loops::sum("advance", rows, Advance{x, r, p, q, alpha}));
      Loops::each("turn", rows, Turn{p, r, norm / before});
    }
    std::cout << shelf << ": the residual fell to " << std::sqrt(norm / first) << " of the first\n";
    return x;
  }
};

struct OrdinaryLoops {
  template <class Data>
  using View = Kokkos::View<Data>;

  template <class Body>
  static void each(const char* label, const Rows& rows, const Body& body) {
    Kokkos::parallel_for(label, rows, body);
  }
  template <class Body>
  static double sum(const char* label, const Rows& rows, const Body& body) {
    double total = 0;
    Kokkos::parallel_reduce(label, rows, body, total);
    return total;
  }
};

struct PagedLoops {
  template <class Data>
  using View = larder::PagedView<Data>;

  template <class Body>
  static void each(const char* label, const Rows& rows, const Body& body) {
    larder::parallel_for(label, rows, body.uses(), body);
  }
  template <class Body>
  static double sum(const char* label, const Rows& rows, const Body& body) {
    double total = 0;
    larder::parallel_reduce(label, rows, body.uses(), body, total);
    return total;
  }
};

bool run(const example::Arguments& arguments) {
  const std::size_t side = arguments.number(0, 1000);
  const std::size_t iterations = arguments.number(1, 50);
  const std::size_t quarter = side * side * 15 * sizeof(double) / 4;
  larder::shelf("paged").set_budget(larder::Where::device,
                                    std::max<std::size_t>(quarter, 24 << 10));

  const auto x = Solver<PagedLoops>::solve("paged", static_cast<Position>(side), iterations);
  const auto expected = Kokkos::create_mirror_view_and_copy(
      Kokkos::HostSpace(),
      Solver<OrdinaryLoops>::solve("ordinary", static_cast<Position>(side), iterations));
  std::vector<double> found(x.size());
  x.read({0, x.size()}, found.data());
  const double peak = std::ranges::max(found);
  std::cout << "the solution peaks at " << std::setprecision(10) << peak << " after "
            << x.stats().evictions << " evictions\n";
  // Sums in parts round differently.
  return std::equal(found.begin(), found.end(), expected.data(),
                    [&](double a, double b) { return std::abs(a - b) <= 1e-6 * peak; });
}

}  // namespace poisson

int main(int argc, char** argv) {
  return example::run(argc, argv, "[SIDE [ITERATIONS]]", poisson::run);
}
