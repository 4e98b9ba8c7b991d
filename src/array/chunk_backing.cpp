#include "array/chunk_backing.hpp"

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

class ChunkBacking final : public Backing {
 public:
  ChunkBacking(std::string name, std::shared_ptr<ZarrArray> home, std::function<void()> finish)
      : name_(std::move(name)), home_(std::move(home)), finish_(std::move(finish)) {}

  void check(const BlobName& name, std::size_t size) const override {
    require_encodable(home_->metadata().codecs);
    const std::optional<std::size_t> page = page_of(name);
    if (page && size == home_->grid().bytes_of(*page)) return;
    throw UsageError(concat(quote(name_), " is an array, so its blobs are its ",
                            home_->grid().page_count(), " pages; ", quote(name.text()), " of ",
                            size, " bytes is not one"));
  }

  std::vector<BlobName> group_of(const BlobName& name) const override {
    const std::optional<std::size_t> page = page_of(name);
    if (!page) return {name};
    const std::vector<std::size_t> pages = home_->group_of(*page);
    return {pages.begin(), pages.end()};
  }

  std::size_t group_bytes() const override { return 2 * home_->object_bytes(); }

  std::optional<std::size_t> size_of(const BlobName& name) override {
    const std::optional<std::size_t> page = page_of(name);
    if (!page || !home_->home()->has(home_->key_of(*page))) return std::nullopt;
    return home_->grid().bytes_of(*page);
  }

  std::optional<Bytes> load(const BlobName& name) override {
    const std::optional<std::size_t> page = page_of(name);
    if (!page) return std::nullopt;
    Bytes bytes(home_->grid().bytes_of(*page));
    const bool stored = as_store(
        [&] { return home_->read(*page, {home_->grid().strided_box_of(*page), bytes.data()}); });
    return stored ? std::optional(std::move(bytes)) : std::nullopt;
  }

  std::vector<BlobName> list() override {
    std::vector<BlobName> names;
    for (const std::size_t first : home_->stored()) {
      std::ranges::move(group_of(first), std::back_inserter(names));
    }
    return names;
  }

  void save(std::span<const Change> changes) override {
    std::vector<ZarrArray::Write> writes;
    for (const Change& change : changes) {
      writes.push_back({page_of(change.name).value(), change.bytes,
                        change.is_whole() ? std::span<const Run>() : std::span(change.runs)});
    }
    try {
      home_->write(writes);
    } catch (const Error& error) {
      throw StoreError(concat("cannot save page ", changes[0].name.text(), " of ", quote(name_),
                              " in ", home_->home()->name(), ": ", error.what()));
    }
  }

  bool remove(const BlobName& name) override {
    if (!size_of(name)) return false;
    const ZarrArray::Write removal{*page_of(name)};
    as_store([&] { home_->write({&removal, 1}); });
    return true;
  }

  void finish() override { finish_(); }
  bool is_finished() const override { return home_->is_finished(); }

 private:
  template <class Action>
  static std::invoke_result_t<Action> as_store(const Action& action) {
    try {
      return action();
    } catch (const FormatError& error) {
      throw StoreError(error.what());
    }
  }

  std::optional<std::size_t> page_of(const BlobName& name) const {
    const std::optional<std::size_t> page = name.number();
    return page && *page < home_->grid().page_count() ? page : std::nullopt;
  }

  std::string name_;
  std::shared_ptr<ZarrArray> home_;
  std::function<void()> finish_;
};

}  // namespace

std::shared_ptr<Backing> make_chunk_backing(std::string name, std::shared_ptr<ZarrArray> home,
                                            std::function<void()> finish) {
  return std::make_shared<ChunkBacking>(std::move(name), std::move(home), std::move(finish));
}

}  // namespace larder::detail
