#include "ledger/trace/trace_writer.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include <larder/core/error.hpp>

#include "core/system/system.hpp"
#include "core/text.hpp"
#include "ledger/trace/trace_format.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t mapping_bytes = MiB;
constexpr std::size_t mapping_alignment = 64 * KiB;

}  // namespace

TraceWriter::Claim::Claim(const std::string& wanted)
    : path(wanted),
      descriptor_(clear_of_streams(
          ::open(wanted.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666))) {
  // A file system without locks gets no protection, and a bad path is reported by the writer.
  if (descriptor_ < 0 || ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
    return;
  path = concat(wanted, '.', ::getpid());
  (void)std::fprintf(stderr,
                     "larder: another process is writing the trace %s, so this one writes %s\n",
                     quote(wanted).c_str(), quote(path).c_str());
}

TraceWriter::Claim::~Claim() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

TraceWriter::TraceWriter(const std::string& path)
    : claim_(path), file_(File::create(claim_.path)), end_(sizeof(trace_format::Header)) {
  const trace_format::Header header{.rank = static_cast<std::uint32_t>(process_rank())};
  file_.write(0, std::as_bytes(std::span(&header, 1)));
  map_next();
}

TraceWriter::~TraceWriter() {
  if (!maker_.is_inherited()) {
    append({.kind = TraceKind::closed});
    // Zeros after the last record do no harm.
    [[maybe_unused]] const int ignored = ::ftruncate(file_.descriptor(), static_cast<off_t>(end_));
  }
  unmap();
}

void TraceWriter::map_next() {
  unmap();
  mapping_start_ = end_ / mapping_alignment * mapping_alignment;
  file_.reserve(mapping_start_, mapping_bytes);
  void* const mapping = ::mmap(nullptr, mapping_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                               file_.descriptor(), static_cast<off_t>(mapping_start_));
  if (mapping == MAP_FAILED) throw StoreError("its file system cannot map files; choose another");
  mapping_ = static_cast<std::byte*>(mapping);
}

void TraceWriter::unmap() noexcept {
  if (mapping_ != nullptr) ::munmap(mapping_, mapping_bytes);
  mapping_ = nullptr;
}

void TraceWriter::append(const TraceRecord& event) noexcept {
  if (mapping_ == nullptr || maker_.is_inherited()) return;
  trace_format::Record record{
      .kind = static_cast<std::uint8_t>(event.kind),
      .where = static_cast<std::uint8_t>(static_cast<unsigned>(event.where) | unsigned{event.detail}
                                                                                  << 4U),
      .thread = event.thread,
      .nanoseconds = event.nanoseconds,
      .id = event.id,
      .address = event.address,
      .bytes = event.bytes};
  std::size_t size = sizeof record;
  for (std::size_t i = 0; i < trace_format::texts.size(); ++i) {
    const std::size_t bytes = (event.*trace_format::texts[i]).size();
    record.text_bytes[i] = static_cast<std::uint16_t>(std::min<std::size_t>(bytes, UINT16_MAX));
    size += record.text_bytes[i];
  }
  size = round_up(size, trace_format::alignment);
  try {
    if (end_ + size > mapping_start_ + mapping_bytes) map_next();
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "larder: the trace ends here: %s\n", error.what());
    return;
  }
  std::byte* const start = mapping_ + (end_ - mapping_start_);
  std::memcpy(start, &record, sizeof record);
  char* text = reinterpret_cast<char*>(start) + sizeof record;
  for (std::size_t i = 0; i < trace_format::texts.size(); ++i) {
    text += (event.*trace_format::texts[i]).copy(text, record.text_bytes[i]);
  }
  std::atomic_ref(*reinterpret_cast<std::uint32_t*>(start))
      .store(static_cast<std::uint32_t>(size), std::memory_order_release);
  end_ += size;
}

}  // namespace larder::detail
