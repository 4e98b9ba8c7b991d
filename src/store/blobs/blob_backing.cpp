#include <array>

#include <larder/core/error.hpp>

#include "core/text.hpp"
#include "store/blobs/backing.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t checksum_bytes = 4;

class BlobBacking final : public Backing {
 public:
  BlobBacking(std::shared_ptr<Home> home, const std::string& tag)
      : home_(std::move(home)), tag_(tag), folder_(folder_of(tag)) {}

  void check(const BlobName& name, std::size_t /*size*/) const override {
    if (is_empty(*home_, key(name))) return;
    throw UsageError(concat("the blob ", quote(name.text()), " of ", quote(tag_),
                            " would take the place of a tag in ", home_->name()));
  }

  std::optional<std::size_t> size_of(const BlobName& name) override {
    const auto object = home_->open_in_parts(key(name));
    if (!object) return std::nullopt;
    return std::max(object->size(), checksum_bytes) - checksum_bytes;
  }

  std::optional<Bytes> load(const BlobName& name) override {
    std::optional<Bytes> stored = until_unreplaced([&] {
      const auto object = home_->open(key(name));
      return object ? std::optional(object->read_all()) : std::nullopt;
    });
    if (!stored) return std::nullopt;
    Bytes& bytes = *stored;
    const std::size_t size = bytes.size() - checksum_bytes;
    if (bytes.size() < checksum_bytes || crc32c_of(ByteView(bytes).first(size)) !=
                                             read_little_endian(ByteView(bytes).subspan(size))) {
      throw StoreError(concat("the blob ", quote(name.text()), " of ", quote(tag_), " in ",
                              home_->name(), " fails its checksum: it is damaged"));
    }
    bytes.resize(size);
    return stored;
  }

  std::vector<BlobName> list() override {
    std::vector<BlobName> names;
    for (const auto& [name, is_folder] : home_->list(folder_)) {
      if (!is_folder && name[0] != '.' && name != metadata_name) {
        names.emplace_back(unescape_name(name));
      }
    }
    return names;
  }

  // Only arrays patch their blobs, so a change here is a whole one.
  void save(std::span<const Change> changes) override {
    // A private folder tells a tag from a user's own files. In a `dir` home, the lock makes one.
    if (home_->is_remote()) home_->put_new(join(folder_, concat(private_name, "/lock")), {});
    for (const Change& change : changes) {
      std::array<std::byte, checksum_bytes> checksum{};
      write_little_endian(checksum, crc32c_of(change.bytes));
      home_->put(key(change.name), {change.bytes, checksum});
    }
  }

  bool remove(const BlobName& name) override { return home_->remove(key(name)); }

 private:
  std::string key(const BlobName& name) const { return join(folder_, escape_name(name.text())); }

  std::shared_ptr<Home> home_;
  std::string tag_;
  std::string folder_;
};

}  // namespace

std::shared_ptr<Backing> make_blob_backing(std::shared_ptr<Home> home, const std::string& tag) {
  return std::make_shared<BlobBacking>(std::move(home), tag);
}

}  // namespace larder::detail
