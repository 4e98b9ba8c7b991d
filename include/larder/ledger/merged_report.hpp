#pragma once

#include <span>

#include <larder/ledger/report.hpp>

namespace larder {

/// One figure over all ranks. A rank that lacks it counts as zero.
struct Spread {
  std::size_t min = 0;
  double mean = 0;
  std::size_t max = 0;
  std::size_t sum = 0;
  std::size_t max_rank = 0;  ///< The lowest rank that has the maximum.
};

/// The ledgers of several ranks. Each rank peaks at its own moment, so a sum of peaks is a bound on
/// what was held at once.
struct MergedReport {
  struct Figures {
    Spread live;
    Spread peak;
    Spread count;
  };
  struct Shelf {
    std::string path;  ///< Empty for the root.
    std::string name;
    std::size_t depth = 0;
    PerPlace<Figures> places{};
  };
  struct Node {
    std::string name;  ///< Empty where the reports do not say.
    std::vector<std::size_t> ranks{};
    PerPlace<Usage> usage{};  ///< Summed over its ranks.
  };
  /// A View from `mpi::make_view`.
  struct View {
    std::string label;
    Where where = Where::device;
    std::size_t global_bytes = 0;
    Spread bytes{};
  };

  std::size_t ranks = 0;
  std::vector<Shelf> shelves;  ///< Those of any rank. Each comes before those under it.
  std::vector<Node> nodes;
  std::vector<View> views;
  std::vector<std::pair<std::size_t, std::string>> refusals;  ///< Each rank's last, if any.

  /// Throws `UsageError` for a shelf that no rank has.
  const Shelf& shelf(std::string_view path) const;
};

/// Shelves are matched by their paths. Throws `UsageError` if two reports are of one rank.
MergedReport merge_reports(std::span<const Report> reports);

void report(std::ostream& out, const MergedReport& merged,
            ReportFormat format = ReportFormat::text);

}  // namespace larder
