#pragma once

#include "array/io/chunk_cache.hpp"
#include "array/io/reader.hpp"
#include "array/zarr/shard.hpp"
#include "store/home/home.hpp"

namespace larder::detail {

inline constexpr std::size_t deepest_group = 32;

/// A Zarr array in a home. Its chunks are the pages of its grid; an object is a chunk or a shard.
/// Thread-safe. A damaged chunk is a `FormatError` that names it and the home.
class ZarrArray {
 public:
  /// Null if the folder holds no array.
  static std::shared_ptr<ZarrArray> open(std::shared_ptr<Home> home, const std::string& folder);

  /// An array that others see once it is finished.
  ZarrArray(std::shared_ptr<Home> home, std::string folder, ZarrMetadata metadata);

  /// As it was when this was made. Its annotations may have changed since.
  const ZarrMetadata& metadata() const { return metadata_; }
  const Grid& grid() const { return metadata_.grid; }
  const std::shared_ptr<Home>& home() const { return home_; }
  const std::string& folder() const { return folder_; }

  Annotations annotations() const;
  /// Durable at once, if the array is finished. Others who have it open go on undisturbed.
  void annotate(const Annotator& change) const;

  /// Gives the stored array another shape, durably, and leaves this object out of date. If it
  /// `only_grows`, those who have it open can still read their part.
  void reshape(const Axes& shape, bool only_grows) const;
  std::uint64_t decoded_bytes() const { return decoded_bytes_; }

  /// Of the object that holds a page.
  std::string key_of(std::size_t page) const;
  /// The pages of that object, the lowest first.
  std::vector<std::size_t> group_of(std::size_t page) const;
  std::size_t object_of(std::size_t page) const;
  /// The objects, each as one of its pages; `first_page_of` gives that of the n-th.
  std::size_t object_count() const { return objects_.page_count(); }
  std::size_t object_bytes() const { return objects_.page_bytes() * grid().page_bytes(); }
  std::size_t first_page_of(std::size_t object) const;
  /// The first page of each object that exists, ascending.
  std::vector<std::size_t> stored() const;

  /// Fills a span that lies in one page, or returns false if the chunk is absent.
  bool read(std::size_t page, const StridedSpan& out) const;
  /// For a shard, it waits for the index.
  void read_ahead(std::size_t page) const;
  /// How many threads to put to work, if each holds that many bytes.
  std::size_t threads(std::size_t bytes_each) const {
    return threads_for(bytes_each, home_->requests_at_once());
  }

  /// A page as `Grid::strided_box_of` lays it out. With `runs`, only those are laid over the stored
  /// chunk, if there is one. With no bytes, the chunk is removed.
  struct Write {
    std::size_t page = 0;
    ByteView bytes{};
    std::span<const Run> runs{};
  };
  /// Changes pages of one object, at once.
  enum class Writers : std::uint8_t { many, one };
  void write(std::span<const Write> writes, Writers writers = Writers::many) const;

  /// The pages of one object, read from another array of the same shape, and ready to write.
  struct Pages {
    std::vector<Write> writes;
    std::vector<Bytes> bytes;
  };
  Pages pages_from(std::size_t page, const Reader& source, std::span<const Run> runs = {}) const;
  /// Writes only the chunks that it lacks, but always makes a new object, which shares nothing.
  void rewrite(std::size_t page, const Reader& source) const;
  /// Writes every chunk that the array lacks.
  void complete(const Reader& source) const;

  /// Gives `other`, which is new and has the same metadata, the objects that begin in a section,
  /// as they are now.
  void share_with(const ZarrArray& other, const Section& section) const;

  /// Throws `StoreError` if it was finished and has been removed since.
  void require_present() const;
  /// Throws `StoreError` if another array has taken its place since.
  void require_unreplaced() const;

  /// Makes the chunks durable, and then the metadata. Returns false if the folder has an array.
  enum class Groups : std::uint8_t { make, leave };
  bool finish(Groups above = Groups::make) const;
  bool is_finished() const { return finished_; }

 private:
  std::shared_ptr<const ShardIndex> shard_of(std::size_t page, const Object& stored) const;
  std::optional<std::uint64_t> current_edition() const;
  bool adopt_revision() const;
  std::size_t slot_of(std::size_t page) const;
  StridedBox padded_box_of(std::size_t page) const;
  bool read_from(const Object& stored, std::size_t page, const StridedSpan& out) const;
  void decode_chunk(const Object& object, Run where, std::span<std::byte> out) const;
  Encoded encode_page(const Write& write, const Object* old, std::optional<Run> where) const;
  Bytes pack_shard(std::span<const Write> writes, const Object* old) const;
  template <class Action>
  auto naming(std::size_t page, const Action& action) const;

  std::shared_ptr<Home> home_;
  std::string folder_;
  ZarrMetadata metadata_;
  Grid objects_;  ///< A grid over the grid of chunks.
  mutable ChunkCache<Bytes> cache_;
  mutable ChunkCache<ShardIndex> shards_;

  mutable RecursiveMutex revising_;  ///< For changes to these, and to the stored metadata.
  mutable std::optional<ZarrMetadata> unfinished_;  ///< With the annotations that it will get.
  mutable Lineage lineage_;
  mutable std::atomic<std::uint64_t> edition_{0};  ///< Set before `finished_`.
  mutable std::atomic<bool> finished_{false};
  mutable std::atomic<bool> is_outgrown_{false};
  mutable std::atomic<std::uint64_t> decoded_bytes_{0};
};

/// Takes a folder for what will get chunks before it is finished. Returns false if another has it.
bool claim_folder(Home& home, const std::string& folder);

/// Absent chunks read as the fill value.
std::shared_ptr<Reader> make_zarr_reader(std::shared_ptr<ZarrArray> array);

/// The text of a metadata file, within the limit on its size.
std::optional<std::string> read_metadata(Home& home, const std::string& key);

/// The tags of the arrays in a home, sorted. It is "" for an array at the root.
std::vector<std::string> list_zarr_arrays(Home& home);
/// One of them, whether Larder or another program has named its folder. Null if there is none.
std::shared_ptr<ZarrArray> open_listed_array(const std::shared_ptr<Home>& home,
                                             const std::string& name);

}  // namespace larder::detail
