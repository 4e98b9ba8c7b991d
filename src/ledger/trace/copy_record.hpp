#pragma once

// A `deep_copy` as a trace holds it.

#include "ledger/findings/study.hpp"
#include "ledger/trace/trace_format.hpp"

namespace larder::detail {

inline TraceRecord record_of(const Copy& copy, const Site* site) {
  return {.kind = TraceKind::copy,
          .where = copy.to_where,
          .detail = static_cast<std::uint8_t>(static_cast<unsigned>(copy.from_where) |
                                              (copy.is_unchanged ? 4U : 0U)),
          .id = copy.from,
          .address = copy.to,
          .bytes = copy.bytes,
          .label = copy.to_label,
          .shelf = copy.from_label,
          .site = site};
}

inline Copy copy_in(const TraceRecord& record) {
  return {.to_label = record.label,
          .from_label = record.shelf,
          .to_where = record.where,
          .from_where = static_cast<Where>(record.detail & 3U),
          .to = record.address,
          .from = record.id,
          .bytes = record.bytes,
          .is_unchanged = (record.detail & 4U) != 0};
}

}  // namespace larder::detail
