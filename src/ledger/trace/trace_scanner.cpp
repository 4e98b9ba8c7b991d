#include "ledger/trace/trace_scanner.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

// More than the longest record: four texts of 65,535 bytes.
constexpr std::size_t scan_buffer_bytes = 320 * KiB;

bool is_sound(const trace_format::Record& record, std::size_t used, std::uint32_t version) {
  const TraceKind kind{record.kind};
  const bool has_notes = version >= 2;
  return record.size == round_up(used, trace_format::alignment) && record.kind != 0 &&
         kind <= (has_notes ? TraceKind::finalize : TraceKind::refuse) &&
         (has_notes ? record.where & 15U : record.where) < all_places.size() &&
         (record.bytes <= largest_size || kind == TraceKind::refuse || kind == TraceKind::copy);
}

}  // namespace

TraceScanner::TraceScanner(const std::filesystem::path& path)
    : name_(quote(path.native())),
      file_(File::open_to_read(path)),
      file_bytes_(file_.size()),
      buffer_(scan_buffer_bytes) {
  trace_format::Header header;
  if (file_bytes_ == 0) throw FormatError(name_ + " is not a Larder trace: it is empty");
  const std::size_t there = std::min(file_bytes_, sizeof header);
  std::memcpy(static_cast<void*>(&header), peek(there), there);
  if (header.magic != trace_format::Header{}.magic) {
    throw FormatError(name_ + " is not a Larder trace");
  }
  if (there < sizeof header) {
    throw FormatError(concat("the trace ", name_, " is truncated: it ends inside its header"));
  }
  if (header.version > trace_format::version) {
    throw FormatError(concat(name_, " is a trace of version ", header.version,
                             ", and this Larder reads up to ", trace_format::version,
                             "; upgrade it"));
  }
  rank_ = header.rank;
  version_ = header.version;
  offset_ = sizeof header;
}

const char* TraceScanner::peek(std::size_t bytes) {
  if (offset_ + bytes > buffer_end_) [[unlikely]] {
    if (offset_ + bytes > file_bytes_) return nullptr;
    const std::size_t wanted = std::min(buffer_.size(), file_bytes_ - offset_);
    file_.read(offset_, std::as_writable_bytes(std::span(buffer_).first(wanted)));
    buffer_start_ = offset_;
    buffer_end_ = offset_ + wanted;
  }
  return buffer_.data() + (offset_ - buffer_start_);
}

const TraceScanner::Event* TraceScanner::end(Ending ending) {
  ending_ = ending;
  return nullptr;
}

const TraceScanner::Event* TraceScanner::next() {
  if (ending_ != Ending::not_reached) return nullptr;
  trace_format::Record record;
  const char* start = peek(sizeof record);
  if (start == nullptr) return end(Ending::truncated);
  std::memcpy(&record, start, sizeof record);
  if (record.size == 0) return end(Ending::left_open);
  if (TraceKind{record.kind} == TraceKind::closed) return end(Ending::closed);

  const auto& lengths = record.text_bytes;
  const std::size_t used = std::accumulate(lengths.begin(), lengths.end(), sizeof record);
  if (!is_sound(record, used, version_)) reject(offset_, "what is there is no record");
  start = peek(used);
  if (start == nullptr) return end(Ending::truncated);
  const char* text = start + sizeof record;
  const auto take = [&](std::size_t bytes) {
    return std::string_view(std::exchange(text, text + bytes), bytes);
  };
  event_ = {{.kind = TraceKind{record.kind},
             .where = static_cast<Where>(record.where & 15U),
             .detail = static_cast<std::uint8_t>(record.where >> 4U),
             .thread = record.thread,
             .nanoseconds = record.nanoseconds,
             .id = record.id,
             .address = record.address,
             .bytes = record.bytes,
             .label = take(lengths[0]),
             .shelf = take(lengths[1]),
             .region = take(lengths[2]),
             .type = take(lengths[3])},
            offset_};
  offset_ += record.size;
  return &event_;
}

std::string TraceScanner::shortfall() const {
  return ending_ == Ending::truncated
             ? concat("the trace ", name_, " is truncated at byte ", file_bytes_)
             : concat("the trace ", name_,
                      " is incomplete: its program crashed, was killed or is still running");
}

void TraceScanner::reject(std::size_t offset, std::string_view reason) const {
  throw FormatError(concat("the trace ", name_, " is damaged at byte ", offset, ": ", reason));
}

}  // namespace larder::detail
