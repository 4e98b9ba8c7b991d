#pragma once

#include <map>

#include <larder/ledger/report.hpp>

#include "ledger/findings/sites.hpp"
#include "ledger/findings/study.hpp"
#include "ledger/trace/trace_format.hpp"

namespace larder::cli {

/// Tells a study what a trace's records say, as the live ledger would have.
class TraceStudy {
 public:
  /// An allocation, as far as the study needs it again. It lasts as long as this object.
  struct Known {
    detail::Series* series = nullptr;
    const detail::Site* site = nullptr;
  };

  explicit TraceStudy(std::uint32_t version) : has_notes_(version >= 2) {}

  Known allocate(const detail::TraceRecord& record);
  /// The record has only to give the time and the address.
  void free(const detail::TraceRecord& record, const Known& known, const Report::View& view);
  void relabel(const detail::TraceRecord& record, Known& known, const Report::View& view);
  /// Any other record.
  void take(const detail::TraceRecord& record);

  /// Needs the report's Views.
  void conclude(Report& report, bool is_complete);

 private:
  struct Named {
    CallSite names;
    detail::Site site;
  };

  bool has_notes_;
  detail::Study study_;
  std::map<std::tuple<std::string, std::uint64_t, std::string>, Named> sites_;
  const detail::Site* next_site_ = nullptr;
};

}  // namespace larder::cli
