#pragma once

#include "array/array.hpp"
#include "core/ranks.hpp"

// Checkpoints in a home. Each is a folder of Zarr arrays, and exists once its group's metadata
// does.
namespace larder::detail {

/// What a checkpoint reads of a field.
struct FieldValues {
  FieldValues() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  FieldValues(std::shared_ptr<Array> array);

  std::optional<ArraySpec> spec;    ///< With its present annotations.
  const ZarrArray* home = nullptr;  ///< It has all the values, if it is finished.
  std::shared_ptr<Reader> reader;
  std::function<std::vector<std::size_t>()> pages_in_use;
  std::shared_ptr<void> owner;
};

/// A field to save. Its values are opened when its turn comes, and dropped after it.
struct FieldSource {
  /// Of an array that ranks save together: its pages as they are dealt, and this rank's box.
  struct Part {
    Grid pages;
    Section box;
  };

  std::string name;
  std::function<FieldValues()> open;
  std::uint64_t generation = 0;  ///< The lowest in what this rank saves.
  std::optional<Part> part{};    ///< Without it, rank 0 saves it all.
};

/// Collective. Fields that live in this home must have been synced, on every rank. Then removes all
/// but the `keep` latest. Throws `UsageError` without a home.
void write_checkpoint(Ranks& ranks, Tiers& tiers, const std::string& name, std::int64_t step,
                      const std::vector<FieldSource>& fields, std::size_t keep);

/// The same in its three steps. What is not committed is removed, unless it was abandoned.
class CheckpointWriter {
 public:
  /// Writes nothing. Throws `UsageError` for a bad argument.
  CheckpointWriter(Tiers& tiers, std::string name, std::int64_t step,
                   std::vector<FieldSource> fields, std::size_t keep);
  ~CheckpointWriter();

  /// Collective.
  void begin(Ranks& ranks);
  /// This rank's part, from any thread.
  void save_fields();
  /// Collective, once every rank has saved its part.
  void commit(Ranks& ranks);
  /// Other ranks may still be writing, so its folder is left for the next checkpoint to remove.
  void abandon() noexcept;

 private:
  class Draft;

  Tiers& tiers_;
  std::string name_;
  std::int64_t step_;
  std::vector<FieldSource> fields_;
  std::size_t keep_;
  std::unique_ptr<Draft> draft_;  ///< Rank 0's.
  std::string folder_;
  std::string last_folder_;
  std::vector<std::unique_ptr<ZarrArray>> saved_;
};

inline constexpr std::string_view step_prefix = "step-";

/// Throws `UsageError` if there is none.
const std::shared_ptr<Home>& home_for_checkpoints(const Tiers& tiers);

class Checkpoint {
 public:
  /// The oldest first. What is wrong with any others goes in `unreadable`, by their steps. Throws
  /// `UsageError` without a home.
  static std::vector<Checkpoint> list(Tiers& tiers, const std::string& name,
                                      std::map<std::int64_t, std::string>* unreadable = nullptr);

  /// The one that was written last, or the last of `step`. Throws `FormatError` if the one that is
  /// meant may be among those that cannot be read.
  static std::optional<Checkpoint> choose(Tiers& tiers, const std::string& name,
                                          std::optional<std::int64_t> step);
  /// Empty if the folder is not a whole checkpoint.
  static std::optional<Checkpoint> at(const std::shared_ptr<Home>& home, const std::string& folder);

  const Manifest& manifest() const { return manifest_; }
  const std::string& folder() const { return folder_; }

  /// Throws a `UsageError` unless it has such a field, of that type and shape.
  std::shared_ptr<ZarrArray> field(const std::string& name, const ArrayInfo& wanted,
                                   std::string_view element = "") const;
  std::uint64_t generation_of(const std::string& field) const;
  /// Says so if an array is a checkpoint's field that has lost files.
  static std::optional<std::string> lack_in(const ZarrArray& array);
  /// These throw `FormatError`: if a field has lost files, or a chunk in a section is damaged.
  void require_whole(const std::string& name, const ZarrArray& array) const;
  void verify(const std::string& name, const ZarrArray& array, const Section& section) const;

 private:
  Checkpoint(std::shared_ptr<Home> home, std::string folder, Manifest manifest)
      : home_(std::move(home)), folder_(std::move(folder)), manifest_(std::move(manifest)) {}
  std::optional<std::string> lack_of(const std::string& escaped, const ZarrArray& array) const;

  std::shared_ptr<Home> home_;
  std::string folder_;
  Manifest manifest_;
};

struct Verdict {
  std::size_t chunks = 0;
  std::vector<std::string> problems;
};

/// Reads the stored chunks of a section. `progress` gets the share that is done, from one thread at
/// a time.
Verdict verify(const ZarrArray& array, const Section& section,
               const std::function<void(double)>& progress = nullptr);

}  // namespace larder::detail
