// A zip archive as a home that is only read.

#include <map>

#include <larder/core/size.hpp>

#include "array/formats/zip/archive.hpp"
#include "array/formats/zip_module.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"

namespace larder::detail::zip {
namespace {

// A compressed member can only be read in order. A small one is inflated whole, and a large one
// into a temporary file, as far as it has been asked for.
class MemberObject final : public Object {
 public:
  MemberObject(std::shared_ptr<Archive> archive, Archive::Member member)
      : archive_(std::move(archive)), member_(std::move(member)) {}

  std::size_t size() const override { return member_.size; }
  std::uint64_t fingerprint(Run /*checked*/) const override { return member_.index; }

  void read(std::size_t offset, std::span<std::byte> out) const override {
    if (offset > size() || out.size() > size() - offset)
      throw FormatError(concat("its member ", quote(member_.name), " is cut short"));
    if (member_.is_stored || out.size() == size()) {
      Archive::Stream stream(*archive_, member_);
      stream.seek(offset);
      return stream.read(out);
    }
    inflate_to(offset + out.size());
    if (inflated_file_) return inflated_file_->read(offset, out);
    std::ranges::copy(ByteView(inflated_).subspan(offset, out.size()), out.begin());
  }

  void verify() const override {
    if (!member_.is_stored) return inflate_to(size());
    Archive::Stream stream(*archive_, member_);
    for (Bytes step(step_bytes); stream.position() < size();)
      stream.read(std::span(step).first(std::min(step_bytes, size() - stream.position())));
  }

 private:
  static constexpr std::size_t step_bytes = 256 * KiB;
  static constexpr std::size_t most_in_memory = 4 * MiB;

  void inflate_to(std::size_t end) const {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (done_ >= end) return;
    try {
      if (!stream_) stream_.emplace(*archive_, member_);
      const bool is_small = size() <= most_in_memory;
      if (!is_small && !inflated_file_) inflated_file_.emplace(File::anonymous(temporary_folder()));
      while (done_ < end) {
        inflated_.resize(is_small ? size() : std::min(step_bytes, size() - done_));
        stream_->read(inflated_);
        if (!is_small) inflated_file_->write(done_, inflated_);
        done_ += inflated_.size();
      }
      if (done_ == size()) stream_.reset();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      throw;
    }
  }

  std::shared_ptr<Archive> archive_;
  Archive::Member member_;

  mutable Mutex mutex_;
  mutable std::optional<Archive::Stream> stream_;
  mutable Bytes inflated_;
  mutable std::optional<File> inflated_file_;
  mutable std::size_t done_ = 0;
  mutable std::exception_ptr failure_;
};

class ZipHome final : public Home {
 public:
  // Zarr's writers append a key again to change it, and macOS adds a folder of its own.
  ZipHome(std::shared_ptr<Object> file, std::string name)
      : name_(std::move(name)), archive_(std::make_shared<Archive>(std::move(file))) {
    for (const Archive::Member& member : archive_->members()) {
      std::string key = member.name;
      std::ranges::replace(key, '\\', '/');
      if (key.starts_with("./")) key.erase(0, 2);
      if (!key.ends_with('/') && !key.starts_with("__MACOSX/")) members_[key] = member;
    }
    for (std::vector<Listed> top = list(""); top.size() == 1 && top[0].is_folder; top = list(""))
      root_ += top[0].name + '/';
  }

  std::string name() const override { return name_; }
  void read_ahead(const std::string& /*key*/) override {}

  std::unique_ptr<Object> open(const std::string& key) override {
    const auto found = members_.find(root_ + key);
    if (found == members_.end()) return nullptr;
    return std::make_unique<MemberObject>(archive_, found->second);
  }

  std::vector<Listed> list(const std::string& folder) override {
    const std::string prefix = root_ + folder + (folder.empty() ? "" : "/");
    std::vector<Listed> all;
    for (auto at = members_.lower_bound(prefix);
         at != members_.end() && at->first.starts_with(prefix);) {
      const std::size_t slash = at->first.find('/', prefix.size());
      const bool is_folder = slash != std::string::npos;
      const std::string name = at->first.substr(prefix.size(), slash - prefix.size());
      if (!name.empty()) all.push_back({name, is_folder});
      // '0' follows '/'.
      at = is_folder ? members_.lower_bound(prefix + name + '0') : std::next(at);
    }
    return all;
  }

  void put(const std::string& /*key*/, Parts /*parts*/) override { refuse(); }
  bool put_new(const std::string& /*key*/, Parts /*parts*/) override { refuse(); }
  void update(const std::string& /*key*/, const Change& /*change*/) override { refuse(); }
  bool copy(const std::string& /*from*/, const std::string& /*to*/) override { refuse(); }
  bool remove(const std::string& /*key*/) override { refuse(); }
  void remove_folder(const std::string& /*folder*/) override { refuse(); }
  void flush() override {}

 private:
  [[noreturn]] void refuse() const { throw StoreError(name_ + " is only read"); }

  std::string name_;
  std::shared_ptr<Archive> archive_;
  std::map<std::string, Archive::Member> members_;
  std::string root_;
};

std::shared_ptr<Home> open_archive(std::shared_ptr<Object> file, std::string name) {
  return std::make_shared<ZipHome>(std::move(file), std::move(name));
}

}  // namespace
}  // namespace larder::detail::zip

extern "C" const larder::detail::ZipModule larder_zip_module{larder::detail::zip::open_archive};
