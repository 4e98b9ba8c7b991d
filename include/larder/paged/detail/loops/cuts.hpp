#pragma once

#include <Kokkos_Macros.hpp>
#include <cstdint>

namespace larder::detail {

/// An axis that is cut at each multiple of `period`, and every `step` from there. The pieces are
/// numbered from the one that begins at zero.
struct Cuts {
  std::int64_t period = 1;
  std::int64_t step = 1;

  KOKKOS_FUNCTION std::int64_t piece_at(std::int64_t index) const {
    const std::int64_t periods = floor_of(index, period);
    return periods * ways() + (index - periods * period) / step;
  }

  KOKKOS_FUNCTION std::int64_t begin_of(std::int64_t piece) const {
    const std::int64_t periods = floor_of(piece, ways());
    return periods * period + (piece - periods * ways()) * step;
  }

  /// Of a run that is not empty.
  KOKKOS_FUNCTION std::int64_t pieces_in(std::int64_t begin, std::int64_t end) const {
    return piece_at(end - 1) + 1 - piece_at(begin);
  }

  /// Narrows a run to the one of its pieces that has this number among them.
  KOKKOS_FUNCTION void narrow(std::int64_t& begin, std::int64_t& end, std::int64_t number) const {
    const std::int64_t piece = piece_at(begin) + number;
    if (piece != piece_at(end - 1)) end = begin_of(piece + 1);
    if (number != 0) begin = begin_of(piece);
  }

 private:
  KOKKOS_FUNCTION std::int64_t ways() const { return (period - 1) / step + 1; }
  KOKKOS_FUNCTION static std::int64_t floor_of(std::int64_t value, std::int64_t unit) {
    return value / unit - (value % unit < 0 ? 1 : 0);
  }
};

}  // namespace larder::detail
