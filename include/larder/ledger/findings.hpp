#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <larder/core/where.hpp>

namespace larder {

/// The innermost caller outside Larder, Kokkos and the standard library. All is empty where no
/// stack was taken. Without debug information `line` is zero, and `file` is `program+0xOFFSET`.
struct CallSite {
  std::string file{};
  std::size_t line = 0;
  std::string function{};

  bool is_known() const { return !file.empty() || !function.empty(); }
};

/// Something in a run that is worth fixing. docs/findings.md has the rule for each kind.
struct Finding {
  enum class Kind : std::uint8_t { growth, churn, leak, zeroing, repeated_copy, resize_peak };

  Kind kind = Kind::growth;
  std::string label{};  ///< With `#` for each number, where it stands for several labels.
  Where where = Where::host;
  std::size_t bytes = 0;  ///< At stake: held, or written for nothing.
  double seconds = 0;     ///< At stake, by an estimate. Zero where only memory is.
  std::size_t count = 0;  ///< Of the rises, Views or copies.
  double first_seconds = 0;
  double last_seconds = 0;
  std::string region{};
  CallSite site{};
  std::string summary{};
  std::string advice{};
};

/// As reports spell them, in the order of `Finding::Kind`.
inline constexpr std::array<std::string_view, 6> finding_kinds{
    "growth", "churn", "leak", "zeroing", "repeated_copy", "resize_peak"};

constexpr std::string_view name_of(Finding::Kind kind) {
  return finding_kinds[static_cast<std::size_t>(kind)];
}

}  // namespace larder
