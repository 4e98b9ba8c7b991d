#include "array/checkpoint/frozen_array.hpp"

namespace larder::detail {

FrozenArray::FrozenArray(Array& array) {
  ArraySpec spec = array.spec();
  spec.annotations = array.annotations();
  // One that lies over a file enters its home whole, if anything was written.
  if (array.home_ && !array.home_->is_finished()) array.sync();
  if (array.home_ && array.home_->is_finished()) {
    home_ = array.home_;
    values_.spec = spec;
    values_.home = home_.get();
    values_.reader = make_zarr_reader(home_);
    values_.pages_in_use = [backing = array.tag_->backing()] {
      std::vector<std::size_t> pages;
      for (const BlobName& name : backing->list()) pages.push_back(name.number().value());
      return pages;
    };
    freeze_.emplace(*array.tag_);
  } else if (array.home_ || array.tag_ == nullptr) {
    values_ = Array::over(array.name(), array.grid(), array.source_);
    values_.spec = spec;
  } else {
    const auto copy =
        Array::create_anonymous(array.tiers()->shared_from_this(), array.name(), spec);
    copy->source_ = array.source_;
    copy->kept_ = array.kept_;
    array.tag_->lend_to(*copy->tag_);
    values_ = copy;
  }
}

FieldValues FrozenArray::open() {
  if (freeze_) {
    freeze_->save();
    home_->require_present();
  }
  return values_;
}

}  // namespace larder::detail
