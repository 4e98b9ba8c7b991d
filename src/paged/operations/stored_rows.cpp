// Rows of a table that is not resident, moved by the host straight from its store or file.

#include <cstring>

#include <larder/core/size.hpp>
#include <larder/paged/detail/row_plan.hpp>

#include "paged/operations/slices.hpp"
#include "paged/registry.hpp"

namespace larder::detail {
namespace {

// A read costs about as much as this many bytes of it.
constexpr std::size_t bytes_worth_a_read = 4 * KiB;
constexpr std::size_t rows_in_a_batch = 256;

class StoredRows {
 public:
  StoredRows(const RowList& list, AddLine add)
      : list_(list),
        add_(add),
        paged_(list.table.array()),
        array_(paged_.array()),
        grid_(array_.sole_source() != nullptr ? paged_.traffic().grain() : array_.grid()),
        beside_(span_of(list.beside, grid_.element())),
        plan_(plan_rows(list)),
        reads_parts_(array_.reads_parts_of_pages()) {
    const std::size_t band = grid_.page_shape()[list.axis];
    for (std::size_t run = 0, end = 0; run < plan_.runs; ++run) {
      if (row(run) >= end) bands_.push_back(run);
      if (row(run) >= end) end = row(run) / band * band + band;
      if (bands_.back() == run && (batches_.empty() || run - bands_[batches_.back()] >=
                                                           (reads_parts_ ? rows_in_a_batch : 1)))
        batches_.push_back(bands_.size() - 1);
    }
    batches_.push_back(bands_.size());
    bands_.push_back(plan_.runs);
  }

  void run() {
    const auto batch = [&](std::size_t number) {
      move_batch(batches_[number], batches_[number + 1]);
    };
    const Kokkos::DefaultHostExecutionSpace threads;
    array_.needs_no_disk()
        ? host_queue(&threads)->spread(batches_.size() - 1, batch)
        : in_parallel(
              batches_.size() - 1, batch,
              threads_for(2 * grid_.page_bytes(), std::max(array_.requests_at_once(), io_threads)));
  }

 private:
  /// The runs of a band, on one of its pages.
  struct Group {
    std::size_t page;
    Section hull;
    std::size_t first;
    std::size_t end;
  };

  std::size_t word(std::size_t at) const { return static_cast<std::size_t>(plan_.words[at]); }
  std::size_t row(std::size_t run) const { return word(run); }

  Section row_in(const Group& group, std::size_t run) const {
    Section one = group.hull;
    one.begin[list_.axis] = row(run);
    one.end[list_.axis] = row(run) + 1;
    return one;
  }

  template <class Visit>
  void each_group(std::size_t first_band, std::size_t end_band, const Visit& visit) const {
    Section box = grid_.whole();
    const std::size_t across = grid_.page_count() / grid_.counts()[list_.axis];
    for (std::size_t band = first_band; band < end_band; ++band) {
      const std::size_t first = bands_[band];
      const std::size_t end = bands_[band + 1];
      box.begin[list_.axis] = row(first);
      box.end[list_.axis] = row(end - 1) + 1;
      if (across == 1) visit(Group{row(first) / grid_.page_shape()[list_.axis], box, first, end});
      for (std::size_t i = 0; across > 1 && i < across; ++i) {
        const std::size_t page = grid_.nth_page_of(box, i);
        visit(Group{page, grid_.part_on(page, box), first, end});
      }
    }
  }

  bool goes_by_rows(const Group& group) const {
    const std::size_t each = group.hull.size() / group.hull.extent(list_.axis) * grid_.element();
    return reads_parts_ && grid_.order()[0] == list_.axis &&
           (group.end - group.first) * (each + bytes_worth_a_read) <
               each * group.hull.extent(list_.axis);
  }

  void move_line(const Nest& nest, std::byte* stored, std::byte* beside) const {
    const std::size_t element = grid_.element();
    if (add_ != nullptr) return add_(stored, nest.one[0], beside, nest.other[0], nest.count[0]);
    const bool is_dense = nest.count[0] == 1 ||
                          (nest.one[0] == nest.other[0] && std::cmp_equal(nest.one[0], element));
    if (is_dense) return static_cast<void>(std::memcpy(beside, stored, nest.count[0] * element));
    const Section line = Section::whole({nest.count[0]});
    copy({{line, {static_cast<std::size_t>(nest.other[0])}, element}, beside},
         {{line, {static_cast<std::size_t>(nest.one[0])}, element}, stored});
  }

  // `held` has those runs' rows.
  void move_runs(const StridedSpan& held, std::size_t first, std::size_t end) const {
    const std::size_t axis = list_.axis;
    const Nest nest = Nest::of(held.section.extents(), held.strides, beside_.strides, axis);
    const std::size_t lines = nest.size() / nest.count[0];
    Axes corner = held.section.begin;
    corner[axis] = 0;
    std::byte* const beside = beside_.data + beside_.offset_of(corner);
    const auto address_of = [&](std::size_t run) {
      return held.data + (row(run) - held.section.begin[axis]) * held.strides[axis];
    };
    for (std::size_t run = first; run < end; ++run) __builtin_prefetch(address_of(run));
    for (std::size_t run = first; run < end; ++run) {
      for (std::size_t entry = word(plan_.runs + run); entry < word(plan_.runs + run + 1);
           ++entry) {
        for (std::size_t line = 0; line < lines; ++line) {
          std::byte* stored = address_of(run);
          std::byte* other = beside + word(2 * plan_.runs + 1 + entry) * beside_.strides[axis];
          nest.seek(line, stored, other);
          move_line(nest, stored, other);
        }
      }
    }
  }

  // Returns the bytes that it has read.
  std::size_t move_group(const Group& group, Bytes& buffer) const {
    const std::size_t rows =
        (group.end - group.first) * group.hull.size() / group.hull.extent(list_.axis);
    const auto in_page = [&](const StridedSpan& page) { move_runs(page, group.first, group.end); };
    if (add_ != nullptr ? array_.change_in_memory(group.page, group.hull, std::ref(in_page))
                        : array_.read_in_memory(group.page, std::ref(in_page)))
      return rows * grid_.element();
    const auto through_buffer = [&](const Section& section, std::size_t first, std::size_t end) {
      const StridedBox dense = StridedBox::dense(section, grid_.order(), grid_.element());
      buffer.resize(dense.bytes());
      array_.read({dense, buffer.data()});
      move_runs({dense, buffer.data()}, first, end);
      if (add_ != nullptr) array_.write({dense, buffer.data()});
    };
    if (!goes_by_rows(group)) {
      // A part of a chunk would be kept for the next, which never comes.
      const bool takes_all = !reads_parts_ && add_ == nullptr;
      through_buffer(takes_all ? grid_.section_of(group.page) : group.hull, group.first, group.end);
      return reads_parts_ ? buffer.size() : rows * grid_.element();
    }
    for (std::size_t run = group.first; run < group.end; ++run)
      through_buffer(row_in(group, run), run, run + 1);
    return rows * grid_.element();
  }

  void move_batch(std::size_t first_band, std::size_t end_band) const {
    Traffic& traffic = paged_.traffic();
    if (reads_parts_ && !array_.needs_no_disk()) {
      each_group(first_band, end_band, [&](const Group& group) {
        if (!goes_by_rows(group)) return traffic.read_ahead(group.hull);
        for (std::size_t run = group.first; run < group.end; ++run)
          traffic.read_ahead(row_in(group, run));
      });
    }
    Bytes buffer;
    std::size_t pages = 0;
    std::size_t bytes = 0;
    traffic.directly(add_ != nullptr ? "add to rows" : "load rows", [&] {
      each_group(first_band, end_band, [&](const Group& group) {
        bytes += move_group(group, buffer);
        ++pages;
        if (add_ != nullptr) array_.announce(group.hull, &traffic.changes());
      });
    });
    traffic.count(bytes, add_ != nullptr ? bytes : 0);
    paged_.count_on_host({.misses = pages, .evictions = pages});
  }

  const RowList& list_;
  AddLine add_;
  PagedArray& paged_;
  Array& array_;
  const Grid& grid_;
  StridedSpan beside_;
  RowPlan plan_;
  bool reads_parts_;
  std::vector<std::size_t> bands_;    ///< The first run of each, and one more.
  std::vector<std::size_t> batches_;  ///< The first band of each, and one more.
};

}  // namespace

void move_stored_rows(const RowList& list, AddLine add) {
  PagedArray& paged = list.table.array();
  try {
    Residence::Lock lock(paged.residence());
    paged.require_sound();
    paged.begin_loop(add != nullptr ? Access::update : Access::read, {});
    if (add != nullptr) {
      paged.residence().evict();
    } else {
      paged.residence().write_back();
      lock.share();
    }
    Section one_row = paged.traffic().grid().whole();
    one_row.end[list.axis] = 1;
    paged.traffic().note_request(one_row);
    StoredRows(list, add).run();
  } catch (const PagingError& error) {
    registry().add_host_failure(paged, error.what());
  }
}

}  // namespace larder::detail
