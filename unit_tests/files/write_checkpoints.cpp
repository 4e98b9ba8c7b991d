// Writes checkpoints for the Python package to read. Element i of both fields is 100 step + i.
// usage: write_checkpoints STORE NAME STEP...

#include <numeric>

#include "array/checkpoint/checkpoint.hpp"

int main(int argc, char** argv) {
  using namespace larder;
  using namespace larder::detail;
  const std::vector<std::string> words(argv, argv + argc);
  const Store store = Store::open(words.at(1));
  const Grid grid({4, 6}, {2, 6}, c_order(2), sizeof(double));
  const auto array =
      Array::create(Store::open("ram:1MiB").tiers(), "u", {element_type_of<double>(), grid});
  const auto open = [&] { return FieldValues(array); };
  Ranks alone;
  for (std::size_t word = 3; word < words.size(); ++word) {
    const int step = std::stoi(words[word]);
    std::vector<double> values(grid.whole().size());
    std::iota(values.begin(), values.end(), 100.0 * step);
    array->write(StridedSpan(StridedBox::dense(grid.whole(), grid.order(), grid.element()),
                             std::as_bytes(std::span(values)).data()));
    write_checkpoint(alone, *store.tiers(), words[2], step, {{"u", open}, {"solver/v", open}}, 3);
  }
}
