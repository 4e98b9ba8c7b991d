#include "array/formats/zip/archive.hpp"

#include <cerrno>

#include "core/text.hpp"

namespace larder::detail::zip {

Archive::Handle::Handle(const Object& file) : file_(file) {
  const auto serve_by = [](void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    return static_cast<Handle*>(self)->serve(data, length, command);
  };
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = zip_source_function_create(serve_by, this, &error);
  if (source != nullptr) zip_ = zip_open_from_source(source, ZIP_RDONLY, &error);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (zip_ != nullptr) return;
  zip_source_free(source);
  rethrow();
  throw FormatError("it is a damaged or truncated zip archive: " + cause);
}

void Archive::Handle::rethrow() {
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

zip_int64_t Archive::Handle::serve(void* data, zip_uint64_t length, zip_source_cmd_t command) {
  switch (command) {
    case ZIP_SOURCE_READ:
      try {
        length = std::min<std::size_t>(length, file_.size() - offset_);
        file_.read(offset_, {static_cast<std::byte*>(data), length});
        offset_ += length;
        return static_cast<zip_int64_t>(length);
      } catch (const std::exception&) {
        thrown_ = std::current_exception();
        zip_error_set(&error_, ZIP_ER_READ, EIO);
        return -1;
      }
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t wanted =
          zip_source_seek_compute_offset(offset_, file_.size(), data, length, &error_);
      if (wanted >= 0) offset_ = static_cast<std::size_t>(wanted);
      return std::min<zip_int64_t>(wanted, 0);
    }
    case ZIP_SOURCE_TELL:
      return static_cast<zip_int64_t>(offset_);
    case ZIP_SOURCE_STAT: {
      auto* const status = static_cast<zip_stat_t*>(data);
      zip_stat_init(status);
      status->size = file_.size();
      status->valid = ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&error_, data, length);
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_OPEN:
      offset_ = 0;
      return 0;
    default:
      return 0;
  }
}

std::unique_ptr<Archive::Handle> Archive::borrow() {
  // Opening is under the lock too, since libzip sets the process's time zone for each member.
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Handle>(*file_);
  std::unique_ptr<Handle> handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

void Archive::give_back(std::unique_ptr<Handle> handle) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(handle));
}

std::vector<Archive::Member> Archive::members() {
  std::unique_ptr<Handle> handle = borrow();
  std::vector<Member> all;
  const auto count = static_cast<std::uint64_t>(zip_get_num_entries(handle->get(), 0));
  for (std::uint64_t index = 0; index < count; ++index) {
    zip_stat_t status;
    if (zip_stat_index(handle->get(), index, 0, &status) != 0)
      throw FormatError(concat("it is a damaged zip archive: ", zip_strerror(handle->get())));
    all.push_back({status.name, index, status.size,
                   status.comp_method == ZIP_CM_STORE && status.comp_size == status.size});
  }
  give_back(std::move(handle));
  return all;
}

Archive::Stream::Stream(Archive& archive, Member member)
    : archive_(archive),
      member_(std::move(member)),
      handle_(archive.borrow()),
      file_(zip_fopen_index(handle_->get(), member_.index, 0)) {
  if (file_ == nullptr) fail(zip_strerror(handle_->get()));
}

Archive::Stream::~Stream() {
  zip_fclose(file_);
  archive_.give_back(std::move(handle_));
}

void Archive::Stream::fail(std::string_view cause) {
  handle_->rethrow();
  throw FormatError(concat("its member ", quote(member_.name), " cannot be unzipped: ", cause));
}

void Archive::Stream::seek(std::size_t offset) {
  if (offset == position_) return;
  if (zip_fseek(file_, static_cast<zip_int64_t>(offset), SEEK_SET) != 0)
    fail(zip_file_strerror(file_));
  position_ = offset;
  has_skipped_ = true;
}

void Archive::Stream::read(std::span<std::byte> out) {
  while (!out.empty()) {
    const zip_int64_t got = zip_fread(file_, out.data(), out.size());
    if (got <= 0) fail(got < 0 ? zip_file_strerror(file_) : "it is shorter than it declares");
    out = out.subspan(static_cast<std::size_t>(got));
    position_ += static_cast<std::size_t>(got);
  }
  if (position_ != member_.size || has_skipped_) return;
  std::byte extra{};
  const zip_int64_t more = zip_fread(file_, &extra, 1);
  if (more < 0) fail(zip_file_strerror(file_));
  if (more > 0) fail(concat("it expands past its declared size of ", member_.size, " bytes"));
}

}  // namespace larder::detail::zip
