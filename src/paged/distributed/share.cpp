#include "paged/distributed/share.hpp"

#include <set>

#include <larder/core/error.hpp>

#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t piece_alignment = 256;

}  // namespace

HaloExchange::HaloExchange(PagedArray& array, const std::vector<Reach>& reach) : array_(array) {
  const Share& share = *array.share();
  for (const Reach each : reach)
    heading_.stencil = mix(heading_.stencil + 2 * each.width + (each.wraps ? 1 : 0) + 1);
  const std::vector<Partition::Piece> halo = share.partition.halo_of(share.rank(), reach);
  std::set<std::size_t> owners;
  for (const Partition::Piece& piece : halo) owners.insert(piece.owner);
  if (owners.empty()) return;

  std::size_t end = 0;
  for (const std::size_t owner : owners) neighbours_.push_back({owner, lay_out(halo, owner, end)});
  // A stencil reaches as far each way, so those that this rank reads from also read from it.
  for (Neighbour& neighbour : neighbours_)
    neighbour.out = lay_out(share.partition.halo_of(neighbour.rank, reach), share.rank(), end);

  const std::string label = array.name() + " halo";
  const Where where = array.cache().plan().where;
  const bool is_apart = has_device && (where == Where::device || where == Where::unified);
  on_host_ = std::make_shared<Allocation>(Request{label, end, is_apart ? Where::pinned : where},
                                          Placement{.alignment = piece_alignment});
  std::memset(on_host_->address(), 0, end);
}

HaloExchange::Parcel HaloExchange::lay_out(const std::vector<Partition::Piece>& pieces,
                                           std::size_t owner, std::size_t& end) const {
  Parcel parcel{{end, end + piece_alignment}};
  for (const Partition::Piece& piece : pieces) {
    if (piece.owner != owner) continue;
    parcel.pieces.push_back({piece.section, parcel.bytes.end});
    parcel.bytes.end +=
        round_up(piece.section.size() * array_.traffic().grid().element(), piece_alignment);
  }
  end = parcel.bytes.end;
  return parcel;
}

std::vector<Section> HaloExchange::sent() const {
  std::vector<Section> sections;
  for (const Neighbour& neighbour : neighbours_) {
    for (const Placed& piece : neighbour.out.pieces) sections.push_back(piece.section);
  }
  return sections;
}

std::vector<StridedSpan> HaloExchange::received() const {
  const Grid& grid = array_.traffic().grid();
  std::vector<StridedSpan> spans;
  for (const Neighbour& neighbour : neighbours_) {
    for (const auto& [section, offset] : neighbour.in.pieces)
      spans.emplace_back(StridedBox::dense(section, grid.order(), grid.element()),
                         on_host_->address() + offset);
  }
  return spans;
}

void HaloExchange::begin(std::uint64_t generation) {
  Channel& channel = *array_.share()->channel;
  channel.wait("the last halo of " + quote(array_.name()));  // A loop that threw has left it.
  array_.collect();
  heading_.generation = generation;
  std::byte* const buffer = on_host_->address();
  const Grid& grid = array_.traffic().grid();
  std::vector<Channel::Message> sends;
  std::vector<Channel::Message> receives;
  for (const auto& [rank, in, out] : neighbours_) {
    std::memcpy(buffer + out.bytes.begin, &heading_, sizeof heading_);
    for (const auto& [section, offset] : out.pieces) {
      array_.read({StridedBox::dense(section, grid.order(), grid.element()), buffer + offset},
                  PagedArray::Frames::current);
    }
    sends.push_back({rank, {buffer + out.bytes.begin, out.bytes.size()}});
    receives.push_back({rank, {buffer + in.bytes.begin, in.bytes.size()}});
  }
  channel.post(sends, receives, on_host_);
}

void HaloExchange::finish() {
  const std::string purpose =
      concat("the halo of ", quote(array_.name()), " at generation ", heading_.generation);
  array_.share()->channel->wait(purpose);
  for (const Neighbour& neighbour : neighbours_) {
    Heading theirs;
    std::memcpy(&theirs, on_host_->address() + neighbour.in.bytes.begin, sizeof theirs);
    if (theirs.stencil == heading_.stencil && theirs.generation == heading_.generation) continue;
    throw PagingError(concat(purpose, " cannot be had: rank ", neighbour.rank, " sent ",
                             theirs.stencil != heading_.stencil
                                 ? "one of another width or edge"
                                 : concat("generation ", theirs.generation),
                             "; every rank must run the same loops, in the same order"));
  }
}

}  // namespace larder::detail
