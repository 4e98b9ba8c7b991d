#pragma once

#include <map>

#include "array/checkpoint/frozen_array.hpp"
#include "paged/checkpoints/fields.hpp"

namespace larder::detail {

/// A checkpoint whose fields are saved by a thread of its own. One process alone commits it there
/// too. Several do that in `finish`, since that thread may not call MPI.
class BackgroundCheckpoint {
 public:
  /// Collective. Returns once the fields' values are safe from later writes.
  BackgroundCheckpoint(std::shared_ptr<Ranks> ranks, const Store& store, const std::string& name,
                       std::int64_t step, const std::vector<CheckpointField>& fields,
                       std::size_t keep);
  BackgroundCheckpoint(const BackgroundCheckpoint&) = delete;
  BackgroundCheckpoint& operator=(const BackgroundCheckpoint&) = delete;
  /// Prints a failure that was never thrown, and fails the process.
  ~BackgroundCheckpoint();

  const Ranks& ranks() const { return *ranks_; }

  /// Waits for this rank's part alone.
  void await_own_part() { worker_.wait_until_idle(); }
  /// Collective the first time. It keeps the failure.
  void finish() noexcept;
  /// For several ranks that cannot finish together.
  void abandon() noexcept;
  /// Finishes, and throws the failure.
  void collect();

 private:
  void keep_values(const std::vector<CheckpointField>& fields,
                   const std::vector<FieldSource>& sources);
  FieldValues take_values(std::size_t field);
  void save_own_part();
  void let_go() noexcept;

  std::shared_ptr<Ranks> ranks_;
  std::shared_ptr<Tiers> tiers_;
  std::string purpose_;
  std::optional<CheckpointWriter> writer_;  ///< Until it has ended.

  /// Each field's values, until it has been saved. A paged View that is named twice has one.
  std::vector<std::shared_ptr<FrozenArray>> frozen_;
  std::vector<std::shared_ptr<Array>> copies_;
  std::map<std::string, std::uint64_t> digests_;
  std::vector<std::shared_ptr<const Section>> confinements_;

  std::mutex mutex_;  ///< Guards the end.
  std::exception_ptr failure_;
  bool is_collected_ = false;
  ProcessMark process_;
  Workers worker_{1};
};

}  // namespace larder::detail
