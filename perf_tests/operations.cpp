// Copies, reductions, changes of shape and random rows, against Kokkos on ordinary Views, and
// against the system's own ways to read a file.

#include <random>

#include "by_hand.hpp"
#include "loop_bodies.hpp"

namespace bench {
namespace {

template <class Layout = Kokkos::LayoutRight>
using Plain2 = Kokkos::View<double**, Layout, larder::DeviceSpace>;
template <class Layout = Kokkos::LayoutRight>
using Paged2 = larder::PagedView<double**, Layout>;
using Line = Kokkos::View<double*, larder::DeviceSpace>;
using Indices = Kokkos::View<const std::int64_t*, larder::DeviceSpace>;

template <class Layout = Kokkos::LayoutRight>
struct Twins {
  Twins(std::size_t rows, std::size_t columns)
      : paged("paged", rows, columns), plain("plain", rows, columns) {
    const auto host = Kokkos::create_mirror_view(plain);
    for (std::size_t i = 0; i < host.size(); ++i)
      host.data()[i] = static_cast<double>(i * i % 1021);
    Kokkos::deep_copy(plain, host);
    larder::deep_copy(paged, plain);
  }

  Paged2<Layout> paged;
  Plain2<Layout> plain;
};

template <class Paged, class Plain>
bool agree(const Paged& paged, const Plain& plain) {
  const auto expected = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), plain);
  Values found(paged.size());
  paged.read({0, found.size()}, found.data());
  return found.size() == plain.size() && std::equal(found.begin(), found.end(), expected.data());
}

template <class Paged, class Plain>
void against_kokkos(benchmark::State& state, const Paged& paged, const Plain& plain,
                    const auto& by_larder, const auto& by_kokkos) {
  const auto fenced = [](const auto& work) {
    return [&work] {
      work();
      Kokkos::fence();
    };
  };
  compare(state, 1, fenced(by_larder), {{"Kokkos", fenced(by_kokkos)}});
  require(state, agree(paged, plain), "Kokkos");
}

// Each thread sums a block of neighbouring columns, or whole rows.
void sum_by_hand(const Line& out, const Plain2<>& in, std::size_t axis) {
  const std::size_t block = axis == 1 || has_device ? 1 : 512;
  Kokkos::parallel_for(
      "bench::sum", (out.size() + block - 1) / block, KOKKOS_LAMBDA(std::size_t item) {
        const std::size_t end = Kokkos::min((item + 1) * block, out.size());
        double sum = 0;
        for (std::size_t j = 0; axis == 1 && j < in.extent(1); ++j) sum += in(item, j);
        for (std::size_t j = item * block; j < end; ++j) out(j) = sum;
        for (std::size_t i = 0; axis == 0 && i < in.extent(0); ++i) {
          for (std::size_t j = item * block; j < end; ++j) out(j) += in(i, j);
        }
      });
}

template <bool scatters>
void rows_by_hand(const Plain2<>& beside, double* table, const Indices& rows) {
  Kokkos::parallel_for(
      "bench::rows", rows.size(), KOKKOS_LAMBDA(std::size_t i) {
        double* const row = table + rows(i) * static_cast<std::int64_t>(beside.extent(1));
        for (std::size_t j = 0; j < beside.extent(1); ++j) {
          if (scatters) Kokkos::atomic_add(row + j, beside(i, j));
          if (!scatters) beside(i, j) = row[j];
        }
      });
}

Indices random_list(std::size_t count, std::size_t rows, unsigned seed = 1) {
  const Kokkos::View<std::int64_t*, larder::DeviceSpace> list("rows", count);
  const auto host = Kokkos::create_mirror_view(list);
  std::generate_n(host.data(), count,
                  [&, random = std::mt19937_64(seed)]() mutable { return random() % rows; });
  Kokkos::deep_copy(list, host);
  return list;
}

void resident(benchmark::State& state, const std::string& work) {
  std::size_t side = is_short ? 200 : 4000;
  const bool has_rows = work == "gather" || work == "scatter_add";
  Twins<> a(has_rows ? side * side / 32 : side, has_rows ? 32 : side);
  const Twins<> b(has_rows ? a.plain.extent(0) / 4 : side, a.plain.extent(1));
  const std::pair inner(std::size_t{1}, side - 1);
  const std::pair corner(std::size_t{0}, side - 2);
  if (work == "fill") {
    against_kokkos(
        state, a.paged, a.plain, [&] { larder::deep_copy(a.paged, 2.5); },
        [&] { Kokkos::deep_copy(a.plain, 2.5); });
  } else if (work == "copy") {
    against_kokkos(
        state, b.paged, b.plain, [&] { larder::deep_copy(b.paged, a.paged); },
        [&] { Kokkos::deep_copy(b.plain, a.plain); });
  } else if (work == "subviews") {
    against_kokkos(
        state, b.paged, b.plain,
        [&] {
          larder::deep_copy(larder::subview(b.paged, inner, inner),
                            larder::subview(a.paged, corner, corner));
        },
        [&] {
          Kokkos::deep_copy(Kokkos::subview(b.plain, inner, inner),
                            Kokkos::subview(a.plain, corner, corner));
        });
  } else if (work == "transpose") {
    const Twins<Kokkos::LayoutLeft> left(side, side);
    against_kokkos(
        state, left.paged, left.plain, [&] { larder::deep_copy(left.paged, a.paged); },
        [&] { Kokkos::deep_copy(left.plain, a.plain); });
  } else if (work == "resize") {
    against_kokkos(
        state, a.paged, a.plain, [&] { larder::resize(a.paged, a.paged.extent(0) ^ 64, side); },
        [&] { Kokkos::resize(a.plain, a.plain.extent(0) ^ 64, side); });
  } else if (has_rows) {
    const Indices rows = random_list(b.plain.extent(0), a.plain.extent(0));
    const Plain2<> out("out", b.plain.layout());
    if (work == "scatter_add") {
      return against_kokkos(
          state, a.paged, a.plain, [&] { larder::scatter_add(Exec(), a.paged, rows, b.plain); },
          [&] { rows_by_hand<true>(b.plain, a.plain.data(), rows); });
    }
    compare(state, 1,
            [&] {
              larder::gather(Exec(), out, a.paged, rows);
              a.paged.check();
            },
            {{"Kokkos", [&] {
                rows_by_hand<false>(b.plain, a.plain.data(), rows);
                Kokkos::fence();
              }}});
    larder::deep_copy(b.paged, out);
    require(state, agree(b.paged, b.plain), "Kokkos");
  } else {
    const std::size_t axis = work == "sum_columns" ? 0 : 1;
    const larder::PagedView<double*> sums("sums", side);
    const Line expected("sums", side);
    against_kokkos(
        state, sums, expected, [&] { larder::sum_along(sums, a.paged, axis); },
        [&] { sum_by_hand(expected, a.plain, axis); });
  }
}

void transposing(benchmark::State& state) {
  const std::size_t side = is_short ? 1024 : 7000;
  const larder::Store store = larder::Store::open("ram:2GiB");
  const larder::Paging eighth{.cache_bytes = side * side};
  const Twins<Kokkos::LayoutLeft> expected(side, side);
  const auto from = Paged2<>::create(store, "from", {side, side}, eighth);
  const auto same = Paged2<>::create(store, "same", {side, side}, eighth);
  const auto left = Paged2<Kokkos::LayoutLeft>::create(store, "left", {side, side}, eighth);
  larder::deep_copy(from, expected.plain);
  compare(state, 1, [&] { larder::deep_copy(left, from); },
          {{"a plain paged copy", [&] { larder::deep_copy(same, from); }}});
  require(state, agree(left, expected.plain) && left.stats().evictions > 0, "the plain copy");
}

/// A .npy file whose rows each hold their number.
struct TableFile {
  TableFile(const std::filesystem::path& folder, std::size_t row_bytes)
      : path(folder / ("larder-rows-" + std::to_string(::getpid()) + ".npy")),
        columns(row_bytes / sizeof(double)),
        rows((is_short ? 8 : 512) * MiB / row_bytes) {
    const Paged2<> table("table", rows, columns);
    number(table);
    table.save_file(path);
  }
  ~TableFile() { std::filesystem::remove(path); }

  static void number(const Paged2<>& table) {
    larder::parallel_for(
        "bench::number", larder::policy_over(table.box()), larder::uses(larder::overwrites(table)),
        KOKKOS_LAMBDA(std::int64_t i, std::int64_t j) { table(i, j) = static_cast<double>(i); });
  }
  auto open() const {
    return Paged2<>::const_type::open_file(path, {.cache_bytes = rows * columns});
  }

  static bool is_right(const Plain2<>& out, const Indices& list) {
    const auto found = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), out);
    const auto listed = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), list);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found.data()[i] != static_cast<double>(listed(i / out.extent(1)))) return false;
    }
    return true;
  }

  std::filesystem::path path;
  std::size_t columns;
  std::size_t rows;
};

// Each round has another batch, of a twentieth of the rows.
void cached_rows(benchmark::State& state, std::size_t row_bytes) {
  const TableFile file(std::filesystem::temp_directory_path(), row_bytes);
  const auto table = file.open();
  const std::size_t bytes = std::filesystem::file_size(file.path);
  const int descriptor = ::open(file.path.c_str(), O_RDONLY);
  auto* const mapped = static_cast<char*>(
      ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor, 0));
  auto* const first = reinterpret_cast<double*>(mapped + bytes - file.rows * row_bytes);
  const auto timed = [&](const auto& gather) {
    return [&, gather, out = Plain2<>("out", file.rows / 20, file.columns), seed = 0U]() mutable {
      const Indices list = random_list(out.extent(0), file.rows, ++seed);
      const double seconds = seconds_of([&] { gather(out, list); });
      require(state, TableFile::is_right(out, list), "mmap");
      return seconds;
    };
  };
  compare_timed(state, static_cast<double>(file.rows) / 20,
                {{"", timed([&](const Plain2<>& out, const Indices& list) {
                    larder::gather(Exec(), out, table, list);
                    table.check();
                  })},
                 {"mmap", timed([&](const Plain2<>& out, const Indices& list) {
                    rows_by_hand<false>(out, first, list);
                  })}});
  ::munmap(mapped, bytes);
  ::close(descriptor);
}

void cold_rows(benchmark::State& state, const std::string& folder, std::size_t row_bytes) {
  const TableFile file(folder, row_bytes);
  const auto table = file.open();
  const Plain2<> out("out", is_short ? 64 : 8192, file.columns);
  const Indices list = random_list(out.extent(0), file.rows);
  const int descriptor = ::open(file.path.c_str(), O_RDONLY);
  ::posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
  ::close(descriptor);
  for ([[maybe_unused]] auto round : state) {
    state.counters["seconds"] = seconds_of([&] {
      larder::gather(Exec(), out, table, list);
      table.check();
    });
  }
  require(state, TableFile::is_right(out, list), "the file");
}

}  // namespace

void add_cold_rows(const std::string& folder) {
  for (const std::size_t bytes : {std::size_t{256}, 4 * KiB}) {
    benchmark::RegisterBenchmark(("cold/rows_" + std::to_string(bytes)).c_str(),
                                 [=](benchmark::State& state) { cold_rows(state, folder, bytes); })
        ->Iterations(1);
  }
}

void add_operations() {
  for (const std::string work : {"fill", "copy", "subviews", "transpose", "resize", "sum_columns",
                                 "sum_rows", "gather", "scatter_add"})
    add("operations/resident/" + work, [=](benchmark::State& state) { resident(state, work); });
  add("operations/x8/transpose", transposing, 7);
  for (const std::size_t bytes : {std::size_t{256}, 4 * KiB}) {
    if (!has_device)
      add("operations/rows/" + std::to_string(bytes),
          [=](benchmark::State& state) { cached_rows(state, bytes); });
  }
}

}  // namespace bench
