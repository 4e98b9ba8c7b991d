#include <larder/ledger/trace.hpp>

#include "ledger/trace/trace_scanner.hpp"

namespace larder {

TraceReader::TraceReader(const std::filesystem::path& path)
    : scanner_(std::make_unique<detail::TraceScanner>(path)) {}

TraceReader::TraceReader(TraceReader&&) noexcept = default;
TraceReader& TraceReader::operator=(TraceReader&&) noexcept = default;
TraceReader::~TraceReader() = default;

std::optional<TraceEvent> TraceReader::next() {
  const detail::TraceScanner::Event* event = scanner_->next();
  while (event != nullptr && event->is_note()) event = scanner_->next();
  if (event == nullptr) return std::nullopt;
  return TraceEvent{.kind = static_cast<TraceEvent::Kind>(event->kind),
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

}  // namespace larder
