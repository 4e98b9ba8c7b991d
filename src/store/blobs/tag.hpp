#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <unordered_map>

#include <larder/store/store.hpp>

#include "core/system/fork.hpp"
#include "core/system/threads.hpp"
#include "store/blobs/backing.hpp"
#include "store/blobs/unsaved_bytes.hpp"
#include "store/catalog.hpp"
#include "store/tiers/level.hpp"

namespace larder::detail {

/// The blobs of one tag: which tier has each, and what the home lacks of it. Thread-safe.
///
/// One change at a time is applied to a blob. A version that anyone else holds never changes.
/// Only current versions count against a tier's capacity, so a full store can still be rewritten.
/// A blob leaves the tiers only when it is saved and no save of it is under way.
class Tag : public std::enable_shared_from_this<Tag> {
 public:
  /// Fills a whole blob with the bytes that it has outside the tiers.
  using Origin = std::function<void(std::span<std::byte>)>;

  /// New bytes for some runs of a blob, in order. `bytes` begins where the first run does, and has
  /// the gaps between them.
  struct Patch {
    std::size_t size = 0;  ///< Of the blob.
    std::span<const Run> runs;
    const std::byte* bytes = nullptr;
    Rounding rounding{};  ///< What a packed tier may do to the whole blob.

    void apply_to(std::byte* blob) const;
  };

  Tag(Tiers& tiers, std::string name);

  const std::string& name() const { return name_; }
  Tiers& tiers() const { return tiers_; }

  /// Null without a home. Setting null restores the one for plain blobs.
  std::shared_ptr<Backing> backing() const;
  void set_backing(std::shared_ptr<Backing> backing);

  /// The size of its blobs' elements, which helps to pack them.
  void set_element(std::size_t bytes) { element_ = bytes; }

  /// Looks in the tiers alone.
  Found find(const BlobName& name);
  /// False too while a change, which may be slow, keeps it from looking.
  bool has_in_memory(const BlobName& name);
  std::vector<BlobName> list();

  void put(const BlobName& name, ByteView bytes, std::optional<float> score = {});
  /// A failure may leave the runs half changed.
  void patch(const BlobName& name, const Patch& patch, const Origin& origin);

  /// The same by a call that writes those runs itself. Returns false, and does nothing, unless the
  /// blob is in memory that no one else holds.
  bool patch_memory(const BlobName& name, const Patch& patch,
                    const std::function<void(std::byte*)>& write);

  /// Pinned memory in which to write the next version of a blob, or null if there is none.
  std::shared_ptr<Version> draft(const BlobName& name, std::size_t size);
  void commit(const BlobName& name, const std::shared_ptr<Version>& draft,
              const Rounding& rounding = {});

  /// From the tiers and the home.
  bool erase(const BlobName& name);
  /// Empties the tiers of this tag, saved or not.
  void clear();
  /// Gives an empty tag the same versions.
  void share_with(Tag& other);
  /// The same, but they count against no tier, so this one can be rewritten however full it is.
  void lend_to(Tag& other);
  /// Gives another tag of the same tiers one version, in place of its own.
  void share(const BlobName& name, Tag& other, const BlobName& as);

  /// Saves a blob's group, and leaves `Home::flush` to the caller.
  void save(const BlobName& name);
  /// Saves and flushes. What could not be saved is kept.
  void sync(const std::vector<BlobName>& names);
  void sync();
  /// Saves the blob and drops it from the tiers, so that the next reader goes to the home.
  void refresh(const BlobName& name);
  bool is_wholly_unsaved(const BlobName& name);

  class Freeze;

  /// What decides a blob's tier.
  struct Standing {
    BlobName name;
    std::size_t size = 0;
    std::size_t footprint = 0;
    Level* level = nullptr;  ///< Null for the home.
    float score = 0;
    std::uint64_t wanted = 0;  ///< When it was prefetched, until it is read.
  };

  /// Of one blob, or of all that the tag has and will have.
  void rescore(const BlobName& name, float score);
  void rescore(float score);
  void prefetch(const BlobName& name, std::uint64_t when);
  /// Of the blobs in the tiers, and those in the home that were prefetched or rescored.
  std::vector<Standing> standings();
  /// Those that a shrinking tier wants out, each with the number of its level.
  std::vector<std::pair<BlobName, std::size_t>> blobs_leaving(const Tier& tier);
  /// To a tier or, with null, to the home alone. Returns false if there is no room, unless it is to
  /// `overfill` a tier that another blob is about to leave.
  bool move(const BlobName& name, Level* to, bool overfill);

  /// For a tag with a home: the first in the parent before a fork, and the second in the child.
  void prepare_fork() noexcept;
  void inherit() noexcept;
  /// Whether this is a child whose parent has yet to save the tag. Then it is only read, and never
  /// saved from here: `require_writable` throws a `StoreError` that says why.
  bool is_parents() const { return is_parents_; }
  void require_writable() const;

  CatalogEntry catalog_entry;

 private:
  struct Entry {
    std::shared_ptr<Placed> placed;  ///< Null while only its score is kept.
    UnsavedBytes unsaved;
    bool saving = false;
    bool summoned = false;  ///< It is to come up from the home.
    std::optional<float> score;
    std::uint64_t wanted = 0;
  };

  struct alignas(cache_line) Stripe {
    Mutex mutex;
    std::unordered_map<BlobName, Entry, BlobName::Hash> entries;
  };

  /// A new version, which may be in `draft` already.
  struct Content {
    ByteView bytes;
    std::shared_ptr<Version> draft{};
    Rounding rounding{};
    bool insists = false;
  };

  /// What the home lacked of one group. Its entries count as being saved.
  struct Unsaved {
    std::vector<Backing::Change> changes;
    std::vector<Found> versions;
  };

  class Locked;

  Stripe& stripe_of(const BlobName& name) {
    return stripes_[BlobName::Hash()(name) % stripes_.size()];
  }
  /// Waits for the end of a `Freeze` too.
  std::unique_lock<Mutex> lock_saving(const BlobName& name);
  void await_thaw();
  bool place_in(Level& level, Entry& entry, const Content& content, bool overfill = false);
  bool place(Locked& blob, Content content, std::string& obstacles);
  void note_unsaved(Locked& blob, std::span<const Run> runs);
  static std::shared_ptr<Version> unshared_version(const Entry& entry, std::size_t size);
  bool patch_in_place(Entry& entry, const Patch& patch);
  void change(const BlobName& name, const Patch& patch, const Origin& origin,
              const std::shared_ptr<Version>& draft);
  std::vector<BlobName> unsaved_groups(const std::vector<BlobName>& names);
  void for_each_group(std::size_t count, const std::function<void(std::size_t)>& save_one);
  void take_unsaved(const BlobName& name, Unsaved& taken);
  void send(Unsaved& taken);
  void end_saving(Unsaved& taken, bool is_saved);
  void save_group(const BlobName& name);

  Tiers& tiers_;
  std::string name_;
  std::atomic<float> score_{default_score};
  std::atomic<std::size_t> element_{0};
  std::array<Stripe, 64> stripes_;
  /// Held while a group is saved, and taken before a stripe's.
  std::array<Mutex, 61> saving_;  // A prime, as groups begin at round numbers.

  std::atomic<bool> is_frozen_{false};

  mutable Mutex backing_mutex_;
  std::shared_ptr<Backing> backing_;

  bool is_parents_ = false;
  std::string fork_obstacle_;  ///< Why a child cannot write. Only a fork changes it.
};

/// Keeps the moment at which it was made, for a tag that has a home. After `save`, and for as long
/// as this lives, the home has the tag as it was then. Writers go on in the tiers, and whoever must
/// reach the home waits. Any thread may end it.
class Tag::Freeze {
 public:
  explicit Freeze(Tag& tag);
  Freeze(const Freeze&) = delete;
  Freeze& operator=(const Freeze&) = delete;
  ~Freeze() { thaw(); }

  /// Saves and flushes. What could not be saved is the tag's to save again.
  void save();

 private:
  void thaw() noexcept;

  std::shared_ptr<Tiers> tiers_;
  std::shared_ptr<Tag> tag_;
  std::vector<Unsaved> groups_;
};

/// One blob's entry, under its stripe's lock. An entry that says nothing is dropped at the end.
class Tag::Locked {
 public:
  Locked(Tag& tag, const BlobName& blob_name);
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked();

  Entry* operator->() const { return &entry_; }
  Entry& operator*() const { return entry_; }

  const BlobName& name;

 private:
  Stripe& stripe_;
  std::scoped_lock<Mutex> lock_;
  Entry& entry_;
};

}  // namespace larder::detail
