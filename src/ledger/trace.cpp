#include <larder/ledger/trace.hpp>

#include <iomanip>
#include <map>
#include <numeric>
#include <utility>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/file.hpp"
#include "core/text.hpp"
#include "ledger/trace_format.hpp"

namespace larder {
namespace {

namespace format = detail::trace_format;
using detail::concat;
using detail::json_string;
using detail::quote;

template <class T>
bool read_into(std::istream& in, T& value) {
  return static_cast<bool>(in.read(reinterpret_cast<char*>(&value), sizeof value));
}

// Turns events into the Chrome format: regions as slices, each View's life as an asynchronous
// slice, and each place's live bytes as a counter.
class ChromeWriter {
 public:
  explicit ChromeWriter(std::ostream& out) : out_(out) {}

  void write(const TraceEvent& event) {
    using Kind = TraceEvent::Kind;
    const std::string_view place = name_of(event.where);
    if (event.kind == Kind::enter_region || event.kind == Kind::leave_region) {
      line(event, event.kind == Kind::enter_region ? 'B' : 'E', event.label, R"("cat":"region")");
      return;
    }
    const std::string details =
        concat(R"("cat":")", place, R"(","id":")", event.id, R"(","args":{"bytes":)", event.bytes,
               R"(,"shelf":)", json_string(event.shelf));
    if (event.kind == Kind::refuse) {
      line(event, 'i', "out of memory: " + event.label, details + '}');
      return;
    }
    std::uint64_t& live = live_[event.where];
    if (event.kind == Kind::allocate) {
      live += event.bytes;
      line(event, 'b', event.label,
           concat(details, R"(,"type":)", json_string(event.type), R"(,"region":)",
                  json_string(event.region), '}'));
    } else {
      live -= std::min(live, event.bytes);  // A trace can begin after the allocation.
      line(event, 'e', event.label, details + '}');
    }
    line(event, 'C', concat(place, " memory"), concat(R"("args":{"bytes":)", live, '}'));
  }

 private:
  void line(const TraceEvent& event, char phase, std::string_view name, std::string_view rest) {
    out_ << concat(std::exchange(separator_, ",\n"), R"({"ph":")", phase, R"(","name":)",
                   json_string(name), R"(,"pid":1,"tid":)", event.thread, R"(,"ts":)",
                   event.nanoseconds / 1000, '.', std::setfill('0'), std::setw(3),
                   event.nanoseconds % 1000, ',', rest, '}');
  }

  std::ostream& out_;
  const char* separator_ = "\n";
  PerPlace<std::uint64_t> live_;
};

}  // namespace

TraceReader::TraceReader(const std::filesystem::path& path) : path_(path) {
  detail::File::open_to_read(path);  // Names the cause, which a stream does not.
  in_.open(path, std::ios::binary);
  format::Header header;
  if (!read_into(in_, header) || header.magic != format::Header{}.magic) {
    throw FormatError(quote(path.native()) + " is not a Larder trace");
  }
  if (header.version > format::version) {
    throw FormatError(concat(quote(path.native()), " is a trace of version ", header.version,
                             ", and this Larder reads up to ", format::version, "; upgrade it"));
  }
}

std::optional<TraceEvent> TraceReader::next() {
  format::Record record;
  const auto offset = in_.tellg();
  if (!read_into(in_, record) || record.size == 0 || record.kind == format::end_kind) {
    complete_ = complete_ || (in_ && record.size != 0);
    in_.setstate(std::ios::failbit);
    return std::nullopt;
  }
  const std::size_t used =
      std::accumulate(record.text_bytes.begin(), record.text_bytes.end(), sizeof record);
  if (record.size != detail::round_up(used, format::alignment) || record.kind == 0 ||
      record.kind > static_cast<std::uint8_t>(TraceEvent::Kind::refuse) ||
      record.where >= all_places.size()) {
    throw FormatError(concat("the trace ", quote(path_.native()), " is damaged at byte ", offset));
  }
  TraceEvent event{.kind = TraceEvent::Kind{record.kind},
                   .where = Where{record.where},
                   .thread = record.thread,
                   .nanoseconds = record.nanoseconds,
                   .id = record.id,
                   .address = record.address,
                   .bytes = record.bytes};
  for (std::size_t i = 0; i < format::texts.size(); ++i) {
    std::string& text = event.*format::texts[i];
    text.resize(record.text_bytes[i]);
    if (!in_.read(text.data(), record.text_bytes[i])) return std::nullopt;
  }
  in_.ignore(static_cast<std::streamsize>(record.size - used));
  return event;
}

void export_chrome_trace(const std::filesystem::path& trace, std::ostream& out) {
  TraceReader reader(trace);
  ChromeWriter writer(out);
  out << R"({"traceEvents":[)";
  while (const auto event = reader.next()) writer.write(*event);
  out << "\n]}\n";
}

}  // namespace larder
