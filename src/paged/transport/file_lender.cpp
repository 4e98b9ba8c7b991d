#include "paged/transport/file_lender.hpp"

#include <bit>
#include <set>

#include <larder/core/size.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"
#include "ledger/limits.hpp"

namespace larder::detail {

namespace {

// A smaller one is copied in the time that it takes to map it.
constexpr std::size_t smallest_lent_page = 32 * KiB;

// The element's alignment is not known, but it divides its size.
bool is_aligned(std::size_t offset, std::size_t element) {
  return offset % (std::size_t{1} << std::min(std::countr_zero(element), 8)) == 0;
}

std::string describe_damage(const Array& array) {
  return concat(
      "the file of ", quote(array.name()),
      " became shorter or unreadable while it was mapped, so kernels may have read zeros from it");
}

struct LendersInUse {
  std::mutex mutex;
  std::set<FileLender*> all;
};

}  // namespace

FileLender::~FileLender() {
  if (!mapping_) return;
  auto& used = immortal<LendersInUse>();
  const std::scoped_lock lock(used.mutex);
  used.all.erase(this);
}

void FileLender::allow(const Grid& pages, std::size_t bytes) {
  const Reader* const source = array_.sole_source();
  most_mapped_ = bytes;
  lends_pages_ = pages.page_bytes() >= smallest_lent_page;
  const bool is_large = pages.whole().size() * pages.element() >= MiB;
  if (source == nullptr || pages.page_count() == 0 || !(lends_pages_ || is_large)) return;
  const auto [file, offset] = source->find_in_file(pages.strided_box_of(0));
  if (file != nullptr && is_aligned(offset, pages.element())) mapping_ = Mapping::of(*file);
}

// The system's cache counts against a job's memory whether it is mapped or not, but a limit that
// the user has given is also held against the resident size.
bool FileLender::lend_all(const Grid& grid, std::span<const Axes> sample,
                          const std::function<void(const StridedSpan&)>& use) {
  const StridedBox all = StridedBox::dense(grid.whole(), grid.order(), grid.element());
  const Reader* const source = array_.sole_source();
  const MemoryUse host = use_of(Physical::host);
  if (source == nullptr || most_mapped_ == 0 || (host.is_given && all.bytes() > host.spare()))
    return false;
  const Reader::InFile place = source->find_in_file(all);
  if (place.file == nullptr || !is_aligned(place.offset, all.element)) return false;
  std::call_once(mapped_whole_, [&] { whole_ = Mapping::of(*place.file); });
  const auto is_cached = [&](const Axes& index) {
    return whole_->is_cached(place.offset + all.offset_of(index));
  };
  const std::byte* const start = whole_ && std::ranges::all_of(sample, is_cached)
                                     ? whole_->lend_all(place.offset + all.bytes())
                                     : nullptr;
  if (start == nullptr) return false;
  use({all, start + place.offset});
  if (whole_->take_damage()) throw PagingError(describe_damage(array_));
  return true;
}

const std::byte* FileLender::lend(const StridedBox& layout) {
  if (!mapping_ || (!lends_pages_ && layout.bytes() < smallest_lent_page)) return nullptr;
  note_use();
  const auto [file, offset] = array_.sole_source()->find_in_file(layout);
  return file != nullptr ? mapping_->lend(offset, layout.bytes(), most_mapped_) : nullptr;
}

void FileLender::note_use() {
  if (!mapping_ || is_in_use_) return;
  auto& used = immortal<LendersInUse>();
  const std::scoped_lock lock(used.mutex);
  used.all.insert(this);
  is_in_use_ = true;
}

std::optional<std::string> FileLender::take_damage() {
  if (!mapping_ || !mapping_->take_damage()) return std::nullopt;
  changes_.changed(array_.grid().whole());
  return describe_damage(array_);
}

std::optional<std::string> FileLender::take_any_damage(bool is_idle) {
  auto& used = immortal<LendersInUse>();
  const std::scoped_lock lock(used.mutex);
  for (FileLender* const lender : used.all) {
    if (std::optional<std::string> damage = lender->take_damage()) return damage;
  }
  if (!is_idle) return std::nullopt;
  for (FileLender* const lender : std::exchange(used.all, {})) lender->is_in_use_ = false;
  return std::nullopt;
}

}  // namespace larder::detail
