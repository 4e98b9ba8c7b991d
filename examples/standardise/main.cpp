// Standardises the columns of an array that is larger than its page cache and its RAM tier.

#include <sys/resource.h>

#include <algorithm>
#include <iostream>

#include <larder/larder.hpp>

#include "kernels.hpp"
#include "options.hpp"
#include "reference.hpp"

namespace demo {
namespace {

namespace fs = std::filesystem;
using larder::format_size;

constexpr std::size_t MiB = std::size_t{1} << 20;
constexpr std::size_t made_up_columns = 64;

struct Memory {
  larder::Paging paging;
  larder::Store store;
};

Memory set_up(const Options& options, std::size_t rows, std::size_t columns) {
  const std::size_t bytes = rows * columns * sizeof(double);
  const std::size_t row = std::max<std::size_t>(columns, 1) * sizeof(double);
  const std::size_t cache =
      options.cache.value_or(std::max(std::min(32 * MiB, bytes / 8), 2 * row));
  const std::size_t page = std::max(std::min(MiB / 4, cache / 32) / row, std::size_t{1}) * row;
  const std::size_t ram = options.ram.value_or(std::min(128 * MiB, bytes / 4));
  std::cout << "array " << rows << " x " << columns << " (" << format_size(bytes)
            << "), page cache " << format_size(cache) << " in pages of " << format_size(page)
            << ", RAM tier " << format_size(ram) << ", on " << Kokkos::DefaultExecutionSpace::name()
            << "\n\n";
  // A comma would end the tier's name.
  const std::string folder = options.folder.string();
  const std::string spill = folder.find(',') == std::string::npos ? "spill:" + folder : "spill";
  return {{.page_bytes = page, .cache = larder::PageCache(cache, page, "paging/page cache")},
          larder::Store::open("ram:" + std::to_string(ram) + ", " + spill)};
}

void save(const char* stage, const Output& array, const fs::path& path) {
  Progress progress(stage);
  array.save_file(path);
  progress.finish(array.size() * sizeof(double));
}

void make_up_file(const Memory& memory, std::size_t rows, const fs::path& path) {
  {
    const auto x = Output::create(memory.store, "made up", {rows, made_up_columns}, memory.paging);
    Progress progress("make up");
    make_up(x, progress);
    progress.finish(x.size() * sizeof(double));
    save("save input", x, path);
  }
  memory.store.erase("made up");
}

void print_summary(const Input& x, const Output& y) {
  for (const auto& [name, stats] :
       {std::pair("input", x.stats()), std::pair("result", y.stats())}) {
    std::cout << name << ": hits " << stats.hits << ", misses " << stats.misses << ", evictions "
              << stats.evictions << '\n';
  }
  rusage used{};
  ::getrusage(RUSAGE_SELF, &used);
  std::cout << "peak resident memory "
            << format_size(static_cast<std::size_t>(used.ru_maxrss) * 1024) << "\n\n";
  larder::report(std::cout);
}

void run(const Options& options) {
  const larder::ShelfScope scope("demo");
  const bool made_up = options.input.empty();
  std::vector<std::size_t> shape{options.size / sizeof(double) / made_up_columns, made_up_columns};
  if (!made_up) shape = larder::describe_file(options.input).shape;
  if (shape.empty() || shape.size() > 2) {
    throw std::invalid_argument("'" + options.input.string() + "' holds an array of rank " +
                                std::to_string(shape.size()) + ", but columns need rank 1 or 2");
  }
  fs::create_directories(options.folder);
  const Memory memory = set_up(options, shape[0], shape.size() == 2 ? shape[1] : 1);
  const fs::path input = made_up ? options.folder / "demo.npy" : options.input;
  if (made_up) make_up_file(memory, shape[0], input);

  const auto x = Input::open_file(input, memory.paging, {.convert = true, .as_column = true});
  const auto y = Output::create(memory.store, "result", {x.extent(0), x.extent(1)}, memory.paging);
  const std::size_t bytes = x.size() * sizeof(double);

  Progress measuring("measure");
  const ColumnMoments columns = measure_columns(x, measuring);
  measuring.finish(bytes);

  Progress standardising("standardise");
  standardise(x, columns, y, standardising);
  standardising.finish(2 * bytes);
  save("save result", y, options.output);

  Progress checking("check");
  const Table table{x.extent(0), x.extent(1), [&](std::size_t first, std::size_t end, double* out) {
                      x.read(x.row_range(first, end), out);
                    }};
  const double difference = compare_with_reference(table, options.output, checking);
  checking.finish(4 * bytes);

  std::cout << "\nwrote " << options.output.string()
            << "\nit matches a plain two-pass computation (largest difference " << difference
            << ")\n";
  print_summary(x, y);
}

}  // namespace
}  // namespace demo

int main(int argc, char** argv) try {
  const demo::Options options = demo::read_options({argv + 1, argv + argc});
  if (options.help) {
    std::cout << demo::usage;
    return 0;
  }
  larder::settings();  // A bad variable ends the run before it starts.
  const Kokkos::ScopeGuard kokkos(argc, argv);
  demo::run(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "\nlarder_demo: " << error.what() << '\n';
  return 1;
}
