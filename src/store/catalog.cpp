#include "store/catalog.hpp"

#include "store/tiers/tiers.hpp"

namespace larder::detail {
namespace {

constinit ArrayOpener array_opener = nullptr;

class ArrayUse {
 public:
  // Needs the entry's mutex.
  ArrayUse(std::shared_ptr<Tiers> tiers, std::shared_ptr<Tag> tag)
      : tiers_(std::move(tiers)), tag_(std::move(tag)), array_(tag_->catalog_entry.array) {
    ++tag_->catalog_entry.users;
  }
  ArrayUse(const ArrayUse&) = delete;
  ArrayUse& operator=(const ArrayUse&) = delete;

  ~ArrayUse() {
    CatalogEntry& entry = tag_->catalog_entry;
    const std::scoped_lock lock(entry.mutex);
    if (entry.array != array_) --entry.apart;
    if (--entry.users != 0 || !tiers_->home()) return;
    try {
      // One that another process has erased is forgotten too, unless it has writes to save.
      tag_->backing()->is_finished() ? tag_->sync(tag_->list()) : tag_->sync();
      entry.array->close();
      tiers_->forget(*tag_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the store tries again.
    }
  }

 private:
  std::shared_ptr<Tiers> tiers_;
  std::shared_ptr<Tag> tag_;
  std::shared_ptr<OpenArray> array_;
};

}  // namespace

std::shared_ptr<OpenArray> use_array(const std::shared_ptr<Tiers>& tiers, const std::string& tag,
                                     const std::function<void(Tag&)>& prepare) {
  for (;;) {
    const std::shared_ptr<Tag> known = tiers->tag(tag);
    CatalogEntry& entry = known->catalog_entry;
    const std::scoped_lock lock(entry.mutex);
    if (entry.erased) continue;
    prepare(*known);
    return {std::make_shared<ArrayUse>(tiers, known), entry.array.get()};
  }
}

void set_array_opener(ArrayOpener opener) noexcept { array_opener = opener; }

std::shared_ptr<OpenArray> use_saved_array(const std::shared_ptr<Tiers>& tiers,
                                           const std::string& tag) {
  return tiers->home() && array_opener != nullptr ? array_opener(tiers, tag) : nullptr;
}

}  // namespace larder::detail
