#pragma once

#include "array/array.hpp"

// Checkpoints in a home. Each is a folder of Zarr arrays, and exists once its group's metadata
// does.
namespace larder::detail {

/// A field to save. Its array is made when its turn comes, and dropped after it.
struct FieldSource {
  std::string name;
  std::function<std::shared_ptr<Array>()> open;
};

/// Then removes all but the `keep` latest. Throws `UsageError` without a home.
void write_checkpoint(Tiers& tiers, const std::string& name, std::int64_t step,
                      const std::vector<FieldSource>& fields, std::size_t keep);

class Checkpoint {
 public:
  /// The oldest first. What is wrong with any others goes in `unreadable`, by their steps. Throws
  /// `UsageError` without a home.
  static std::vector<Checkpoint> list(Tiers& tiers, const std::string& name,
                                      std::map<std::int64_t, std::string>* unreadable = nullptr);

  const Manifest& manifest() const { return manifest_; }
  const std::string& folder() const { return folder_; }

  /// Throws a `UsageError` unless it has such a field, of that type and shape.
  std::shared_ptr<ZarrArray> field(const std::string& name, const ArrayInfo& wanted) const;
  std::uint64_t generation_of(const std::string& field) const;
  /// Says so if an array is a checkpoint's field that has lost files.
  static std::optional<std::string> lack_in(const ZarrArray& array);
  /// Reads all of a field, and throws `FormatError` if any of it is damaged or missing.
  void verify(const std::string& name, const ZarrArray& array) const;

 private:
  Checkpoint(std::shared_ptr<Home> home, std::string folder, Manifest manifest)
      : home_(std::move(home)), folder_(std::move(folder)), manifest_(std::move(manifest)) {}

  std::shared_ptr<Home> home_;
  std::string folder_;
  Manifest manifest_;
};

struct Verdict {
  std::size_t chunks = 0;
  std::vector<std::string> problems;
};

/// Reads every stored chunk. `progress` gets the share that is done, from one thread at a time.
Verdict verify(const ZarrArray& array, const std::function<void(double)>& progress = nullptr);

}  // namespace larder::detail
