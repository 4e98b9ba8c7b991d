#pragma once

// The layout of a trace, as docs/reports.md describes it.

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include <larder/ledger/trace.hpp>

namespace larder::detail {

struct Site;

/// The first five are `TraceEvent`'s. The others are notes for findings, which came with version 2.
enum class TraceKind : std::uint8_t {
  allocate = 1,
  free,
  enter_region,
  leave_region,
  refuse,
  kernels,
  zero,
  copy,
  site,
  relabel,
  finalize,
  closed = 255
};

/// What one record says. It does not own its texts.
struct TraceRecord {
  TraceKind kind{};
  Where where{};
  std::uint8_t detail = 0;  ///< Four bits, whose meaning follows the kind.
  std::uint16_t thread = 0;
  std::uint64_t nanoseconds = 0;
  std::uint64_t id = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::string_view label{};
  std::string_view shelf{};
  std::string_view region{};
  std::string_view type{};
  const Site* site = nullptr;  ///< For the journal, which writes it as a record before this one.

  bool is_note() const { return kind > TraceKind::refuse; }
};

}  // namespace larder::detail

namespace larder::detail::trace_format {

static_assert(std::endian::native == std::endian::little, "traces are little-endian");

inline constexpr std::uint32_t version = 2;

struct Header {
  std::array<char, 8> magic{'L', 'A', 'R', 'D', 'E', 'R', 'T', 'R'};
  std::uint32_t version = trace_format::version;
  std::uint32_t rank = 0;
};

inline constexpr std::size_t alignment = 8;
inline constexpr std::array texts{&TraceRecord::label, &TraceRecord::shelf, &TraceRecord::region,
                                  &TraceRecord::type};

/// Followed by its texts, and padded to `alignment`.
struct Record {
  std::uint32_t size = 0;  ///< Of all that. It is written last, and zero ends the trace.
  std::uint8_t kind = 0;
  std::uint8_t where = 0;  ///< With `TraceRecord::detail` in the upper half.
  std::uint16_t thread = 0;
  std::uint64_t nanoseconds = 0;
  std::uint64_t id = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::array<std::uint16_t, texts.size()> text_bytes{};
};

static_assert(sizeof(Header) == 16 && sizeof(Record) == 48);

}  // namespace larder::detail::trace_format
