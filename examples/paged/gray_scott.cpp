// The 3-D Gray-Scott reaction, in a quarter of the memory that it needs. It checkpoints as it
// goes, carries on from the last checkpoint when it is run again, and writes its middle plane as a
// picture.
//
// usage: larder_gray_scott FOLDER [STEPS [SIDE]]

#include <fstream>
#include <iostream>

#include "gray_scott.hpp"
#include "run.hpp"

namespace gray_scott {

void write_picture(const Field& field, const std::string& path) {
  const std::size_t side = field.extent(0);
  std::vector<Cell> plane(side * side);
  field.read({{side / 2, 0, 0}, {side / 2 + 1, side, side}}, plane.data());
  std::ofstream picture(path, std::ios::binary);
  picture << "P5 " << side << ' ' << side << " 255\n";
  for (const Cell cell : plane)
    picture.put(static_cast<char>(static_cast<int>(std::clamp(cell.v * 600, 0.0F, 255.0F))));
  if (!picture.flush()) throw std::runtime_error("cannot write " + path);
}

bool run(const example::Arguments& arguments) {
  const std::string folder = arguments.text(0);
  const auto steps = static_cast<std::int64_t>(arguments.number(1, 400));
  const std::size_t side = arguments.number(2, 64);
  const std::size_t quarter = side * side * side * sizeof(Cell) / 2;
  larder::shelf("fields").set_budget(larder::Where::device,
                                     std::max<std::size_t>(quarter, 16 << 10));
  Field now("fields/now", side, side, side);
  Field next("fields/next", side, side, side);

  const auto saved = larder::Store::open("dir:" + folder);
  const auto restored = larder::restore(saved, "gray-scott", {{"cells", now}});
  if (!restored) start(now, now.box());
  std::int64_t done = restored.value_or(0);
  std::cout << "starting at step " << done << '\n';
  while (done < steps) {
    step(now, next, now.box());
    std::swap(now, next);
    if (++done % 100 == 0 || done == steps)
      larder::checkpoint(saved, "gray-scott", done, {{"cells", now}});
  }
  write_picture(now, folder + "/plane.pgm");
  std::cout << "wrote " << folder << "/plane.pgm after " << now.stats().evictions << " evictions\n";
  return matches_in_core(now, now.box(), done);
}

}  // namespace gray_scott

int main(int argc, char** argv) {
  return example::run(argc, argv, "FOLDER [STEPS [SIDE]]", gray_scott::run);
}
