#pragma once

#include <map>
#include <set>

#include <larder/spaces/detail/allocation.hpp>

#include "array/geometry/partition.hpp"
#include "core/ranks.hpp"

namespace larder::detail {

class PagedArray;

/// The swapping of one View's halo, for one shape of stencil. Each rank copies out what its
/// neighbours read and sends it, so nothing that it writes later can reach them.
class HaloExchange {
 public:
  HaloExchange(PagedArray& array, const std::vector<Reach>& reach);

  bool has_neighbours() const { return !neighbours_.empty(); }
  /// What the others read of this rank's box.
  std::vector<Section> sent() const;
  /// The others' elements, which are there after `finish`.
  std::vector<StridedSpan> received() const;

  /// Fences. Every neighbour must make the same exchange.
  void begin(std::uint64_t generation);
  void finish();

 private:
  /// It opens each message, so that ranks that are out of step are told so.
  struct Heading {
    std::uint64_t generation = 0;
    std::uint64_t stencil = 0;
  };
  struct Placed {
    Section section;
    std::size_t offset = 0;
  };
  /// Offsets count from the start of the host's buffer, which has all that comes in, and then all
  /// that goes out.
  struct Parcel {
    Run bytes;
    std::vector<Placed> pieces{};
  };
  struct Neighbour {
    std::size_t rank = 0;
    Parcel in{};
    Parcel out{};
  };

  Parcel lay_out(const std::vector<Partition::Piece>& pieces, std::size_t owner,
                 std::size_t& end) const;

  PagedArray& array_;
  Heading heading_;
  std::vector<Neighbour> neighbours_;
  std::shared_ptr<Allocation> on_host_;
};

/// One rank's share of a View that several have opened together. For the thread that calls MPI.
struct Share {
  Partition partition;
  std::shared_ptr<Ranks> ranks;
  Section box;
  /// Null where halos go through the home.
  std::unique_ptr<Channel> channel{};
  std::map<std::vector<Reach>, HaloExchange> exchanges{};
  bool has_unsynced_loops = false;
  /// The stencils with which neighbours may still be reading this rank's box from the home.
  std::set<std::vector<Reach>> read_through_home{};

  std::size_t rank() const { return ranks->rank(); }
  bool is_alone() const { return ranks->size() == 1; }
  bool owns(const Section& section) const {
    return section.empty() || section.within(box) == section;
  }
};

}  // namespace larder::detail
