#pragma once

#include "array/checkpoint/checkpoint.hpp"

namespace larder::detail {

/// An array's values as they are now, while writers go on. It copies no page. Without a home, it
/// keeps the pages' present versions. With one, it keeps those that the home lacks, and holds later
/// ones back from the home for as long as it lives.
class FrozenArray {
 public:
  explicit FrozenArray(Array& array);

  /// From any thread. They need this object.
  FieldValues open();

 private:
  FieldValues values_;
  std::shared_ptr<ZarrArray> home_;
  std::optional<Tag::Freeze> freeze_;
};

}  // namespace larder::detail
