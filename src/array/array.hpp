#pragma once

#include <shared_mutex>

#include "array/generations/generations.hpp"
#include "array/standing.hpp"
#include "array/zarr/zarr_array.hpp"
#include "store/tiers/tiers.hpp"

namespace larder::detail {

class PickedElements;

/// How an array's extents are to change.
struct Resizing {
  /// The new shape. The page shape is for an array that has no more than one page, and no home.
  Grid pages;
  bool keeps_values = true;
  /// Gives the new elements, by their indices, where the shape only grows along one axis.
  const Reader* appended = nullptr;
  bool may_read_in_parallel = true;
  /// Whether anyone goes on using the old array through the caller's reference to it.
  bool others_remain = false;
  double tolerance = 0;  ///< For the elements that are appended.
};

/// An array in a store. Page p is the blob named p in the array's tag, and a Zarr chunk in the
/// home. A page that was never written comes from the source, or else is the fill value.
///
/// Thread-safe, and never calls a GPU runtime. Everyone in a process who opens a name shares one
/// object. When the last lets go, what the home lacks is saved.
class Array final : public OpenArray {
 public:
  /// Throws `UsageError` if the name is taken, or the home cannot store the spec. With a source,
  /// the home gets the array at the first `sync` after a write.
  static std::shared_ptr<Array> create(const std::shared_ptr<Tiers>& tiers, const std::string& name,
                                       const ArraySpec& spec,
                                       std::shared_ptr<Reader> source = nullptr);
  /// One that has no name in the store, which has no home. Its pages go with its last owner, and
  /// so do those of its snapshots.
  static std::shared_ptr<Array> create_anonymous(const std::shared_ptr<Tiers>& tiers,
                                                 const std::string& label, const ArraySpec& spec);
  /// It sees what other processes have saved, and so do those who have it open already. Throws
  /// `UsageError` if there is none.
  static std::shared_ptr<Array> open(const std::shared_ptr<Tiers>& tiers, const std::string& name);
  /// The same, but an array that is open already is left as it is.
  static std::shared_ptr<Array> join_or_open(const std::shared_ptr<Tiers>& tiers,
                                             const std::string& name);
  static bool exists(Tiers& tiers, const std::string& name);
  /// One that has no store, and is only read.
  static std::shared_ptr<Array> over(std::string name, const Grid& grid,
                                     std::shared_ptr<Reader> source);

  const std::string& name() const { return name_; }
  /// With the annotations that it had at first.
  const ArraySpec& spec() const { return spec_; }
  const Grid& grid() const { return spec_.grid; }
  ArrayInfo info() const { return {spec_.type, {grid().shape().begin(), grid().shape().end()}}; }
  /// Null without a store.
  Tiers* tiers() const { return tag_ != nullptr ? &tag_->tiers() : nullptr; }
  /// Null unless it has no store, and only reads that.
  const Reader* sole_source() const { return tag_ == nullptr ? source_.get() : nullptr; }
  /// Null without a home.
  const ZarrArray* home() const { return home_.get(); }
  /// Whether anything can read it after the caller has let go.
  bool outlives_caller() const;
  bool is_anonymous() const { return own_tag_ != nullptr; }
  /// Whether reading or writing any page is a copy in memory, as far as can be told now.
  bool is_in_memory() const;
  /// The same for one page. It never waits.
  bool has_in_memory(std::size_t page) const {
    return tag_ != nullptr && tag_->has_in_memory(page);
  }
  /// Like `is_in_memory`, but a file that the system has cached counts too.
  bool needs_no_disk() const {
    return !home_ && (tag_ == nullptr || tiers()->is_in_memory()) &&
           (!source_ || source_->is_cached());
  }
  /// Whether it would still be in memory with every page written.
  bool fits_in_memory() const;
  bool has_source() const { return source_ != nullptr; }
  /// Null unless pages that were never written come from it.
  const Reader* source() const { return home_ ? nullptr : source_.get(); }
  /// Whether part of a page costs less than all of it.
  bool reads_parts_of_pages() const { return !home_ && !(source_ && source_->has_chunks()); }
  /// Of the chunks that it has read.
  std::uint64_t decoded_bytes() const {
    return (home_ ? home_->decoded_bytes() : 0) + (source_ ? source_->decoded_bytes() : 0);
  }

  Annotations annotations() const;
  void annotate(const Annotator& change);
  /// Throws `UsageError` if its home has a codec that is only read.
  void require_encodable() const;

  void read(const StridedSpan& out) const;
  /// Changes the span's elements and nothing else, but that a packed tier may move any element of
  /// their pages by up to `tolerance`.
  void write(const StridedSpan& in, double tolerance = 0);
  /// The same for elements that need be no box, on several threads. The second also announces the
  /// change. In the home, it leaves the elements between them to whoever else writes those.
  void read(const PickedElements& out) const;
  void write(const PickedElements& in);
  void read_ahead(const Section& section) const;
  /// How many reads keep its home or its source busy.
  std::size_t requests_at_once() const;

  /// A page for a device to read: lent if it is in pinned memory, and otherwise read into
  /// `staging`. The address is null for a page of zeros.
  struct Offer {
    const std::byte* address = nullptr;
    Lease lease{};
  };
  Offer offer(std::size_t page, std::byte* staging) const;
  void read(std::size_t page, const StridedSpan& out) const;

  /// These give `use` a whole page, or return false if it is not in memory. The second may change a
  /// section of it.
  using PageUse = std::function<void(const StridedSpan&)>;
  bool read_in_memory(std::size_t page, const PageUse& use) const;
  bool change_in_memory(std::size_t page, const Section& section, const PageUse& use);

  /// Pinned memory for a device to write a whole page to, or null.
  std::shared_ptr<Version> draft(std::size_t page) const;
  void commit(std::size_t page, const std::shared_ptr<Version>& draft, double tolerance = 0);

  void prefetch(const Section& section) const;
  /// In a part of over a million pages, only those that are stored get the score.
  void rescore(const Section& section, double score) const;

  /// Makes it durable, if there is a home.
  void sync() const;

  /// The pages that may differ from the fill value, ascending.
  std::vector<std::size_t> pages_in_use() const;
  /// The same as sections, where that is known without listing every page.
  std::optional<std::vector<Section>> written() const;
  /// A new array with the bytes of this moment, which shares pages until either is written.
  std::shared_ptr<Array> snapshot(const std::string& name) const;
  /// An array with other extents, which takes its name. Anyone who still has this one keeps its
  /// values, in an anonymous array. Nobody may use it meanwhile.
  std::shared_ptr<Array> resized(const Resizing& resizing);
  /// Gives it pages of its own for those that it shares, or reads from a source.
  void materialize();
  /// Takes a section's values from an array of the same type and shape, and writes only pages that
  /// differ.
  void assign(const Reader& from, const Section& section, double tolerance = 0);
  /// Saves what the home lacks, and drops its copies, so that other processes' writes are seen.
  /// Those of pages within `own` stay in the tiers.
  void refresh(const std::optional<Section>& own = std::nullopt) const;

  /// For an array without a home, of which other processes keep the rest. Reading or writing that
  /// then throws `StoreError`. Call it before anyone else uses the array.
  void keep_only(const Section& section) { kept_ = section; }
  const std::optional<Section>& kept() const { return kept_; }

  /// While the result lives, a write outside the section throws `UsageError`: other ranks are
  /// saving the rest in the background.
  std::shared_ptr<const Section> confine_writes(const Section& section);

  Generations& generations() { return generations_; }
  Standing& standing() { return standing_; }

  /// Hears of changes that others make. It is called on any thread, and must not call back.
  class Listener {
   public:
    virtual void changed(const Section& section) = 0;

   protected:
    ~Listener() = default;
  };
  void add_listener(Listener& listener);
  void remove_listener(Listener& listener);
  void announce(const Section& section, const Listener* author = nullptr) const;

 private:
  friend class Generations;
  friend class FrozenArray;

  Array(std::string name, ArraySpec spec, Tag* tag, std::shared_ptr<ZarrArray> home,
        std::shared_ptr<Reader> source);
  static std::shared_ptr<Array> use(const std::shared_ptr<Tiers>& tiers, const std::string& name,
                                    const std::function<void(Tag&)>& prepare);
  /// Both need the mutex of the tag's catalog entry.
  static void require_vacant(Tag& tag);
  static void add_to_catalog(Tag& tag, ArraySpec spec, std::shared_ptr<ZarrArray> home,
                             std::shared_ptr<Reader> source);
  void close() override;

  std::shared_ptr<Array> copy_apart() const;
  void become(const Array& apart) noexcept;
  /// An anonymous array with the new pages or, `in_place`, with only those that differ.
  std::shared_ptr<Array> stage(const ArraySpec& spec, const Section& kept, const Resizing& resizing,
                               bool in_place) const;
  std::shared_ptr<ZarrArray> resize_in_home(const ArraySpec& spec, const Section& kept,
                                            const Resizing& resizing);

  Found find(std::size_t page) const;
  void require_kept(const Section& section) const;
  void begin_write(const Section& section);
  Rounding rounding_of(std::size_t page, const Section& written, double tolerance) const;
  void read_origin(std::size_t page, const StridedSpan& out) const;
  void finish_in_home() const;
  /// Drops the copies of a page, so that the next reader goes to the home.
  void refresh_page(std::size_t page) const;
  /// The same for all of a section, however wide, and tells the listeners.
  void refresh_section(const Section& section) const;
  void catch_up() const;
  /// The pages of a section that are in the tiers, and those that the home has too, ascending.
  std::vector<std::size_t> pages_in_tiers(const Section& section) const;
  std::vector<std::size_t> stored_pages(const Section& section) const;

  std::string name_;
  ArraySpec spec_;
  Tag* tag_;  ///< It owns this object, unless that is anonymous.
  std::shared_ptr<Tiers> own_tiers_;
  std::shared_ptr<Tag> own_tag_;
  std::shared_ptr<ZarrArray> home_;
  std::shared_ptr<Reader> source_;
  std::optional<Section> kept_;
  std::atomic<bool> was_confined_{false};
  std::weak_ptr<const Section> confinement_;  ///< Guarded by `annotating_`.
  std::atomic<bool> written_{false};
  mutable Mutex finishing_;
  mutable Mutex annotating_;
  std::optional<Annotations> annotations_;  ///< Once changed, if there is no home to keep them.
  Generations generations_{*this};
  Standing standing_;

  mutable std::shared_mutex listeners_mutex_;  ///< Held within a `ForkDelay`.
  std::vector<Listener*> listeners_;
};

/// The array must outlive it.
std::shared_ptr<Reader> make_array_reader(const Array& array);

[[noreturn]] void throw_name_taken(const std::string& name);

}  // namespace larder::detail
