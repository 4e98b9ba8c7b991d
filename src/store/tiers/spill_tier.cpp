// Blobs in one file that has no name, so that nothing is left behind however the process ends.

#include <larder/core/messages.hpp>

#include "core/system/file.hpp"
#include "core/text.hpp"
#include "store/tiers/spill_file.hpp"
#include "store/tiers/tier.hpp"

namespace larder::detail {
namespace {

class SpilledVersion final : public Version {
 public:
  SpilledVersion(std::shared_ptr<SpillFile> file, const SpillFile::Slot& slot, std::size_t size)
      : Version(size), file_(std::move(file)), slot_(slot) {}
  ~SpilledVersion() override { file_->give(slot_); }

  void read(std::size_t offset, std::span<std::byte> bytes) const override {
    file_->file().read(slot_.offset + offset, bytes);
  }
  void write(std::size_t offset, std::span<const std::byte> bytes) override {
    file_->file().write(slot_.offset + offset, bytes);
  }
  void read_ahead() const noexcept override { file_->file().read_ahead(slot_.offset, size()); }
  bool is_sealed() const override { return file_->is_shared(slot_); }

 private:
  std::shared_ptr<SpillFile> file_;
  SpillFile::Slot slot_;
};

class SpillTier final : public Tier {
 public:
  SpillTier(const std::filesystem::path& folder, std::size_t capacity)
      : name_("spill:" + printable(folder.native())),
        folder_(std::filesystem::absolute(folder)),
        capacity_(capacity),
        file_(std::make_shared<SpillFile>(folder)) {}

  std::string name() const override { return name_; }
  std::size_t capacity() const override { return capacity_; }

  std::shared_ptr<Version> allocate(std::size_t bytes) override {
    std::shared_ptr<SpillFile> file = own_file();
    const SpillFile::Slot slot = file->take(bytes);
    if (slot.run == nullptr) return nullptr;
    return std::make_shared<SpilledVersion>(std::move(file), slot, bytes);
  }

 private:
  std::shared_ptr<SpillFile> own_file() {
    const std::scoped_lock lock(mutex_);
    if (file_->is_inherited()) file_ = std::make_shared<SpillFile>(folder_);
    return file_;
  }

  std::string name_;
  std::filesystem::path folder_;
  std::size_t capacity_;
  Mutex mutex_;
  std::shared_ptr<SpillFile> file_;
};

}  // namespace

std::shared_ptr<Tier> make_spill_tier(const std::filesystem::path& folder, std::size_t capacity) {
  if (is_memory_backed(folder)) {
    say(concat("the spill folder ", quote(folder.native()),
               " is in memory (tmpfs), so spilling frees none; name a folder on a disk"));
  }
  return std::make_shared<SpillTier>(folder, capacity);
}

}  // namespace larder::detail
