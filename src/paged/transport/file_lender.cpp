#include "paged/transport/file_lender.hpp"

#include <bit>
#include <set>

#include <larder/core/size.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"

namespace larder::detail {

namespace {

// A smaller one is copied in the time that it takes to map it.
constexpr std::size_t smallest_lent_page = 32 * KiB;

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
  if (source == nullptr || pages.page_count() == 0 || pages.page_bytes() < smallest_lent_page)
    return;
  const auto [file, offset] = source->find_in_file(pages.strided_box_of(0));
  // The element's alignment is not known, but it divides its size.
  const std::size_t alignment = std::size_t{1} << std::min(std::countr_zero(pages.element()), 8);
  if (file != nullptr && offset % alignment == 0) mapping_ = Mapping::of(*file);
  most_mapped_ = bytes;
}

const std::byte* FileLender::lend(const StridedBox& layout) {
  if (!mapping_) return nullptr;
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
  return concat(
      "the file of ", quote(array_.name()),
      " became shorter or unreadable while it was mapped, so kernels may have read zeros from it");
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
