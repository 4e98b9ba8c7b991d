#pragma once

#include "array/checkpoint/checkpoint.hpp"
#include "array/formats/array_file.hpp"
#include "cli/arguments.hpp"

// What the array commands find at a path.
namespace larder::cli {

struct Content {
  enum class Kind : std::uint8_t { array, blobs };

  std::string name;
  Kind kind = Kind::array;
  /// One of the three, unless it cannot be opened.
  std::shared_ptr<detail::ZarrArray> zarr{};
  std::shared_ptr<detail::Reader> file{};
  std::shared_ptr<detail::Backing> blobs{};
  std::string problem{};
};

struct Contents {
  std::shared_ptr<detail::Home> home;  ///< Null for a file.
  std::size_t file_bytes = 0;
  std::vector<Content> all;
};

struct DiskUse {
  std::size_t bytes = 0;
  std::size_t pages = 0;
  std::size_t files = 0;
  std::size_t stored_bytes = 0;
};

/// The first operand is a store's folder, a Zarr array or group, or an array file. Others name
/// what to keep: arrays, or the folders that they are in. Nothing is written.
Contents find_contents(const Arguments& arguments,
                       detail::Reading reading = detail::Reading::in_any_order);

/// A name for a table, and `7 x 37` or `scalar`.
std::string shown_name(const Content& content);
std::string shown_shape(const Axes& shape);

}  // namespace larder::cli
