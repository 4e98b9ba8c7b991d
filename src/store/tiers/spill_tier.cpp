// Blobs in one file that has no name, so that nothing is left behind however the process ends.

#include <larder/core/messages.hpp>

#include "core/system/file.hpp"
#include "core/text.hpp"
#include "store/tiers/run_allocator.hpp"
#include "store/tiers/tier.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t file_block = 4 * KiB;

class SpillTier final : public Tier, public std::enable_shared_from_this<SpillTier> {
 public:
  SpillTier(const std::filesystem::path& folder, std::size_t capacity)
      : name_("spill:" + printable(folder.native())),
        capacity_(capacity),
        file_(File::anonymous(folder)) {}

  std::string name() const override { return name_; }
  std::size_t capacity() const override { return capacity_; }

  std::shared_ptr<Version> allocate(std::size_t bytes) override {
    Block* const run = runs_.take(bytes);
    if (run == nullptr) return nullptr;
    return std::make_shared<SpilledVersion>(shared_from_this(), run, bytes);
  }

 private:
  class SpilledVersion final : public Version {
   public:
    SpilledVersion(std::shared_ptr<SpillTier> tier, Block* run, std::size_t size)
        : Version(size), tier_(std::move(tier)), run_(run), offset_(run->offset) {}
    ~SpilledVersion() override {
      tier_->file_.discard(offset_, round_up(size(), file_block));
      tier_->runs_.give(run_);
    }

    void read(std::size_t offset, std::span<std::byte> bytes) const override {
      tier_->file_.read(offset_ + offset, bytes);
    }
    void write(std::size_t offset, std::span<const std::byte> bytes) override {
      tier_->file_.write(offset_ + offset, bytes);
    }
    void read_ahead() const noexcept override { tier_->file_.read_ahead(offset_, size()); }

   private:
    std::shared_ptr<SpillTier> tier_;
    Block* run_;
    std::size_t offset_;
  };

  std::string name_;
  std::size_t capacity_;
  File file_;
  RunAllocator runs_{largest_size, file_block};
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
