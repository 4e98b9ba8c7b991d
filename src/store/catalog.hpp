#pragma once

// Which tags hold an open array. This is all that the store knows of arrays.

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "core/system/fork.hpp"

namespace larder::detail {

class Tag;
class Tiers;

/// An array whose pages are the blobs of a tag.
class OpenArray {
 public:
  virtual ~OpenArray() = default;

  /// Its last user has let go, and the home has its pages. It is dropped unless this throws.
  virtual void close() = 0;
};

/// A tag's line in the catalog.
struct CatalogEntry {
  Mutex mutex;
  std::shared_ptr<OpenArray> array;
  std::size_t users = 0;
  std::size_t apart =
      0;  ///< Those of the users whose array has been replaced by one of another shape.
  bool erased = false;  ///< The store has forgotten this tag, and makes another of its name.
};

/// One use of the array in a tag, which keeps the store alive. `prepare` runs under the entry's
/// mutex, and must leave an array there or throw. With a home, the last use to end saves the array
/// and takes it out of the catalog, so the next reads what others may have written since.
std::shared_ptr<OpenArray> use_array(const std::shared_ptr<Tiers>& tiers, const std::string& tag,
                                     const std::function<void(Tag&)>& prepare);

/// Gives a use of the array that the home has under a tag, or null if it has none.
using ArrayOpener = std::shared_ptr<OpenArray> (*)(const std::shared_ptr<Tiers>& tiers,
                                                   const std::string& tag);
/// For the part that knows the arrays' format, while the library loads. Without an opener, every
/// tag holds plain blobs.
void set_array_opener(ArrayOpener opener) noexcept;

/// While the result lives, the tag's blobs are the pages of the home's array. Null without one.
std::shared_ptr<OpenArray> use_saved_array(const std::shared_ptr<Tiers>& tiers,
                                           const std::string& tag);

}  // namespace larder::detail
