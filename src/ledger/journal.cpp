#include "ledger/journal.hpp"

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "core/system/call_stack.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "ledger/findings/sites.hpp"
#include "ledger/findings/watch.hpp"
#include "ledger/report/render.hpp"
#include "ledger/run.hpp"
#include "ledger/state.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_remembered_labels = 10'000;

bool is_unnamed(std::string_view label) {
  return label.empty() || label == "no-label" || label == "[unlabeled]";
}

template <class Action>
void on_behalf_of(std::string_view variable, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    throw UsageError(concat(variable, " cannot be used: ", error.what()));
  }
}

}  // namespace

std::string path_for_rank(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const bool is_field = pattern.starts_with("%r") || pattern.starts_with("%%");
    path += pattern.starts_with("%r") ? concat(process_rank()) : std::string(1, pattern[0]);
    pattern.remove_prefix(is_field ? 2 : 1);
  }
  return path;
}

void Journal::configure(const Settings& settings) {
  if (!settings.report.empty()) {
    on_behalf_of("LARDER_REPORT", [&] {
      const std::string path = path_for_rank(settings.report);
      format_of(path);
      const Replacement trial(path);
    });
  }
  if (settings_ == nullptr || settings_->trace != settings.trace) {
    on_behalf_of("LARDER_TRACE", [&] {
      trace_ = settings.trace.empty()
                   ? nullptr
                   : std::make_unique<TraceWriter>(path_for_rank(settings.trace));
    });
  }
  settings_ = &settings;
}

bool Journal::active() const {
  return trace_ || (settings_ != nullptr && (settings_->messages || settings_->print_level >= 2));
}

void Journal::trace(LedgerState& state, TraceRecord event) noexcept {
  if (!trace_) return;
  event.nanoseconds = static_cast<std::uint64_t>(precise_time() - state.start);
  event.thread = static_cast<std::uint16_t>(thread_slot());
  const auto note = [&](TraceRecord before) {
    before.nanoseconds = event.nanoseconds;
    before.thread = event.thread;
    trace_->append(before);
  };
  if (const std::uint64_t launched = kernels_watched(); launched != kernels_traced_)
    note(
        {.kind = TraceKind::kernels, .bytes = launched - std::exchange(kernels_traced_, launched)});
  if (const CallSite* const site = event.site != nullptr ? names_if_known(event.site) : nullptr)
    note(
        {.kind = TraceKind::site, .id = site->line, .label = site->file, .region = site->function});
  trace_->append(event);
}

void Journal::note_reallocation(Notice& notice, const Entry& entry) {
  const bool unnamed = is_unnamed(entry.label);
  notice.with_call_stack = settings_->print_level >= (unnamed ? 3 : 4);
  if (last_bytes_.size() == most_remembered_labels) last_bytes_.clear();
  const std::string key = concat(name_of(entry.where), ' ', entry.account->shelf, ' ', entry.label);
  std::size_t& last = last_bytes_.try_emplace(key, entry.bytes).first->second;
  if (const std::size_t before = std::exchange(last, entry.bytes); before != entry.bytes) {
    notice.reallocation =
        concat("reallocated ", quote(entry.label), " in ", name_of(entry.where), " memory from ",
               format_size(before), " to ", format_size(entry.bytes));
  } else if (notice.with_call_stack) {
    notice.reallocation = concat("allocated ", format_size(entry.bytes), " of ",
                                 name_of(entry.where), " memory for ", quote(entry.label));
  }
}

Journal::Notice Journal::record(LedgerState& state, TraceKind kind, const Entry& entry) noexcept {
  Notice notice{.where = entry.where, .total = state.root().tally[entry.where].granted};
  if (!active()) return notice;
  const bool allocated = kind == TraceKind::allocate;
  try {
    if (trace_) {
      trace(state,
            {.kind = kind,
             .where = entry.where,
             .detail = static_cast<std::uint8_t>(entry.provenance),
             .id = reinterpret_cast<std::uintptr_t>(&entry),
             .address = reinterpret_cast<std::uintptr_t>(entry.address),
             .bytes = entry.bytes,
             .label = entry.label,
             .shelf = entry.account->shelf->path(),
             .region = allocated && entry.region != nullptr ? std::string_view(*entry.region) : "",
             .type = allocated ? type_name(entry.element) : "",
             .site = allocated ? entry.site : nullptr});
    }
    if (kind == TraceKind::relabel) return notice;
    if (allocated && settings_->print_level >= 2) note_reallocation(notice, entry);
    if (!settings_->messages) return notice;
    if (entry.bytes >= settings_->message_threshold) {
      notice.large = concat(allocated ? "allocated " : "freed ", format_size(entry.bytes), " for ",
                            quote(entry.label));
    }
    std::size_t& before = total_at_last_jump_[entry.where];
    const auto [low, high] = std::minmax(before, notice.total);
    if (high != low && high - low >= settings_->jump_threshold) {
      notice.jump = concat("jump ", notice.total > before ? "up" : "down", " by ",
                           format_size(high - low), " at ", quote(entry.label));
      before = notice.total;
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the counts are right anyway.
  }
  return notice;
}

void Journal::Notice::say() const noexcept {
  try {
    for (const std::string* const text : {&large, &jump}) {
      if (text->empty()) continue;
      const std::optional<std::size_t> system = system_figure(where);
      detail::say(concat(*text, "; ", name_of(where), " total ", format_size(total),
                         system ? ", system " + format_size(*system) : ""));
    }
    if (!reallocation.empty()) detail::say(reallocation + (with_call_stack ? call_stack() : ""));
  } catch (const std::exception& error) {
    detail::say(error.what());
  }
}

}  // namespace larder::detail
