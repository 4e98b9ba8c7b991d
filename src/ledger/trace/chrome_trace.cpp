// Turns a trace into the Chrome format: regions as slices, each View's life as an asynchronous
// slice, and each place's live bytes as a counter.

#include <ostream>
#include <utility>

#include <larder/ledger/trace.hpp>

#include "core/json.hpp"

namespace larder {
namespace {

class ChromeWriter {
 public:
  explicit ChromeWriter(std::ostream& out) : out_(out) {}

  void write(const TraceEvent& event) {
    using Kind = TraceEvent::Kind;
    if (event.kind == Kind::enter_region || event.kind == Kind::leave_region) {
      begin(event, event.kind == Kind::enter_region ? "B" : "E", event.label)["cat"] = "region";
      return emit();
    }
    if (event.kind == Kind::refuse) {
      begin_view(event, "i", "out of memory: " + event.label);
      return emit();
    }
    std::uint64_t& live = live_[event.where];
    if (event.kind == Kind::allocate) {
      live += event.bytes;
      detail::OrderedJson& details = begin_view(event, "b", event.label);
      details["type"] = event.type;
      details["region"] = event.region;
    } else {
      live -= std::min(live, event.bytes);  // A trace can begin after the allocation.
      begin_view(event, "e", event.label);
    }
    emit();
    begin(event, "C", std::string(name_of(event.where)) + " memory")["args"]["bytes"] = live;
    emit();
  }

 private:
  detail::OrderedJson& begin(const TraceEvent& event, const char* phase, const std::string& name) {
    line_.clear();
    line_["ph"] = phase;
    line_["name"] = name;
    line_["pid"] = 1;
    line_["tid"] = event.thread;
    line_["ts"] = static_cast<double>(event.nanoseconds) / 1000;
    return line_;
  }

  // Returns the line's arguments.
  detail::OrderedJson& begin_view(const TraceEvent& event, const char* phase,
                                  const std::string& name) {
    begin(event, phase, name)["cat"] = name_of(event.where);
    line_["id"] = std::to_string(event.id);
    detail::OrderedJson& details = line_["args"];
    details["bytes"] = event.bytes;
    details["shelf"] = event.shelf;
    return details;
  }

  void emit() { out_ << std::exchange(separator_, ",\n") << detail::dump_json(line_); }

  std::ostream& out_;
  detail::OrderedJson line_;
  const char* separator_ = "\n";
  PerPlace<std::uint64_t> live_;
};

}  // namespace

// A trace may be larger than memory, so its events are written one by one.
void export_chrome_trace(const std::filesystem::path& trace, std::ostream& out) {
  TraceReader reader(trace);
  ChromeWriter writer(out);
  out << R"({"traceEvents":[)";
  while (const auto event = reader.next()) writer.write(*event);
  out << "\n]}\n";
}

}  // namespace larder
