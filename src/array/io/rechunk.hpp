#pragma once

#include "array/io/reader.hpp"

// Copies an array whose chunks cut across the target's, decoding each once, within the host's
// limit.
namespace larder::detail {

/// The pieces in which one side is cheap to read or write.
struct Grain {
  Axes shape;
  /// They lie on a grid, and are only moved whole. Otherwise any larger box does as well.
  bool is_fixed = false;
};

struct Sink {
  Grain grain;
  /// Reads a section from the reader and writes it. It is one piece, if those are fixed.
  std::function<void(const Section&, const Reader&)> write;
  std::size_t requests_at_once = io_threads;
  /// Whether a part that is never written reads as the source's fill value.
  bool keeps_gaps = false;
  /// For the spill file.
  std::filesystem::path folder;
};

struct RechunkOptions {
  /// Whether other threads than the caller's may read the source.
  bool parallel = true;
  /// Gets the share that is done, from one thread at a time. What it throws ends the copy.
  std::function<void(double)> progress{};
  /// It also keeps to what the host's limit leaves.
  std::size_t most_memory = std::size_t{512} << 20;
};

/// `written` is what `from.written()` gave.
void rechunk(const Reader& from, const std::optional<std::vector<Section>>& written, const Sink& to,
             const RechunkOptions& options);

}  // namespace larder::detail
