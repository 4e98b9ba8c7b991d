// A libFuzzer target for the parsers of .npy, classic netCDF, Zarr and generations. An input that
// begins with a brace is Zarr metadata, a zero byte, and then the first chunk.

#include <unistd.h>

#include <fstream>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/array_file.hpp"
#include "array/generations/generations.hpp"
#include "array/zarr/zarr_array.hpp"

namespace {

using namespace larder;
using namespace larder::detail;
namespace fs = std::filesystem;

struct Scratch {
  Scratch() { fs::create_directory(path); }
  ~Scratch() { fs::remove_all(path); }
  fs::path path = fs::temp_directory_path() / ("larder-fuzz-" + std::to_string(::getpid()));
};

void read_corners(const Reader& reader) {
  const Axes shape = reader.info().shape;
  for (const bool last : {false, true}) {
    Section corner = Section::whole(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::size_t length = std::min<std::size_t>(shape[axis], 3);
      last ? corner.begin[axis] = shape[axis] - length : corner.end[axis] = length;
    }
    const StridedBox layout =
        StridedBox::dense(corner, c_order(shape.size()), reader.info().type.bytes);
    Bytes bytes(std::min(layout.bytes(), MiB));
    if (layout.bytes() == bytes.size()) reader.read({layout, bytes.data()});
  }
}

void parse(std::string_view input) {
  static const Scratch scratch;
  if (input.starts_with("larder")) {
    Stamps::parse(input, {{0, 0}, {9, 9}}).lowest({{1, 1}, {5, 5}});
  } else if (input.starts_with('{')) {
    const std::string text(input.substr(0, input.find('\0')));
    parse_manifest(text);
    const std::optional<ZarrMetadata> metadata = parse_zarr_metadata(text);
    if (!metadata) return;
    const auto array = std::make_shared<ZarrArray>(make_dir_home(scratch.path), "a", *metadata);
    if (array->grid().page_count() == 0 || array->object_bytes() / 16 > MiB) return;
    const fs::path chunk = scratch.path / array->key_of(0);
    fs::remove_all(scratch.path / "a");
    fs::create_directories(chunk.parent_path());
    std::ofstream(chunk, std::ios::binary) << input.substr(std::min(text.size() + 1, input.size()));
    read_corners(*make_zarr_reader(array));
  } else {
    const fs::path file = scratch.path / "file";
    std::ofstream(file, std::ios::binary) << input;
    for (const std::string& name : list_datasets(file))
      read_corners(*open_reader(file, {.dataset = name}));
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    parse({data, size});
  } catch (const FormatError&) {
    return 0;  // The only way in which an input may be refused.
  }
  return 0;
}
