#include <larder/ledger/trace.hpp>

#include <iomanip>
#include <utility>

#include "core/text.hpp"
#include "ledger/trace/trace_scanner.hpp"

namespace larder {
namespace {

using detail::concat;
using detail::json_string;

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

TraceReader::TraceReader(const std::filesystem::path& path)
    : scanner_(std::make_unique<detail::TraceScanner>(path)) {}

TraceReader::TraceReader(TraceReader&&) noexcept = default;
TraceReader& TraceReader::operator=(TraceReader&&) noexcept = default;
TraceReader::~TraceReader() = default;

std::optional<TraceEvent> TraceReader::next() {
  const detail::TraceScanner::Event* const event = scanner_->next();
  if (event == nullptr) return std::nullopt;
  return TraceEvent{.kind = event->kind,
                    .where = event->where,
                    .thread = event->thread,
                    .nanoseconds = event->nanoseconds,
                    .id = event->id,
                    .address = event->address,
                    .bytes = event->bytes,
                    .label = std::string(event->label),
                    .shelf = std::string(event->shelf),
                    .region = std::string(event->region),
                    .type = std::string(event->type)};
}

bool TraceReader::complete() const { return scanner_->complete(); }

void export_chrome_trace(const std::filesystem::path& trace, std::ostream& out) {
  TraceReader reader(trace);
  ChromeWriter writer(out);
  out << R"({"traceEvents":[)";
  while (const auto event = reader.next()) writer.write(*event);
  out << "\n]}\n";
}

}  // namespace larder
