#include "cli/reports/trace_study.hpp"

#include "core/text.hpp"
#include "ledger/findings/wording.hpp"
#include "ledger/trace/copy_record.hpp"

namespace larder::cli {

using detail::Provenance;
using detail::TraceKind;
using detail::TraceRecord;

TraceStudy::Known TraceStudy::allocate(const TraceRecord& record) {
  // Version 1 has no origins, but only Larder's own spaces know a View's type.
  const Provenance provenance = has_notes_            ? static_cast<Provenance>(record.detail & 3U)
                                : record.type.empty() ? Provenance::stock
                                                      : Provenance::pooled;
  const std::string label = detail::shorten(record.label);
  const Known known{
      provenance != Provenance::larder ? study_.series_of(label, record.where) : nullptr,
      std::exchange(next_site_, nullptr)};
  study_.set_time(record.nanoseconds);
  if (known.series != nullptr)
    study_.allocate(*known.series,
                    {label, record.bytes, record.address, provenance,
                     record.region.substr(0, detail::longest_label), known.site, record.thread});
  return known;
}

void TraceStudy::free(const TraceRecord& record, const Known& known, const Report::View& view) {
  study_.set_time(record.nanoseconds);
  if (known.series != nullptr) study_.free(*known.series, view.label, view.bytes, record.address);
}

void TraceStudy::relabel(const TraceRecord& record, Known& known, const Report::View& view) {
  study_.set_time(record.nanoseconds);
  if (detail::Series* const to =
          known.series != nullptr ? study_.series_of(view.label, known.series->where) : nullptr)
    study_.move(*std::exchange(known.series, to), *to, view.bytes);
}

void TraceStudy::take(const TraceRecord& record) {
  study_.set_time(record.nanoseconds);
  if (record.kind == TraceKind::site) {
    Named& named = sites_[{std::string(record.label), record.id, std::string(record.region)}];
    if (named.site.names == nullptr)
      named.names = {std::string(record.label), record.id, std::string(record.region)};
    named.site.names = &named.names;
    next_site_ = &named.site;
  }
  if (record.kind == TraceKind::enter_region)
    study_.enter_region(record.label.substr(0, detail::longest_label), record.thread);
  if (record.kind == TraceKind::leave_region) study_.leave_region(record.thread);
  if (record.kind == TraceKind::kernels) study_.run_kernels(record.bytes);
  if (record.kind == TraceKind::zero) study_.zero(record.thread);
  if (record.kind == TraceKind::copy)
    study_.copy(copy_in(record), std::exchange(next_site_, nullptr));
  if (record.kind == TraceKind::finalize) study_.finalize();
}

void TraceStudy::conclude(Report& report, bool is_complete) {
  if (!has_notes_ && is_complete && report.failure.cause.empty()) study_.finalize();
  detail::add_findings(report, study_.findings());
}

}  // namespace larder::cli
