#pragma once

// The layout of a trace, as docs/reports.md describes it.

#include <array>
#include <bit>
#include <cstdint>

#include <larder/ledger/trace.hpp>

namespace larder::detail::trace_format {

static_assert(std::endian::native == std::endian::little, "traces are little-endian");

inline constexpr std::uint32_t version = 1;

struct Header {
  std::array<char, 8> magic{'L', 'A', 'R', 'D', 'E', 'R', 'T', 'R'};
  std::uint32_t version = trace_format::version;
  std::uint32_t rank = 0;
};

inline constexpr std::uint8_t end_kind = 255;
inline constexpr std::size_t alignment = 8;
inline constexpr std::array texts{&TraceEvent::label, &TraceEvent::shelf, &TraceEvent::region,
                                  &TraceEvent::type};

/// Followed by its texts, and padded to `alignment`.
struct Record {
  std::uint32_t size = 0;  ///< Of all that. It is written last, and zero ends the trace.
  std::uint8_t kind = 0;
  std::uint8_t where = 0;
  std::uint16_t thread = 0;
  std::uint64_t nanoseconds = 0;
  std::uint64_t id = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::array<std::uint16_t, texts.size()> text_bytes{};
};

static_assert(sizeof(Header) == 16 && sizeof(Record) == 48);

}  // namespace larder::detail::trace_format
