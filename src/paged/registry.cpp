#include "paged/registry.hpp"

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"
#include "ledger/run.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_released_rows = 32;

bool is_echo(Trouble trouble) { return trouble == Trouble::earlier || trouble == Trouble::aborted; }

}  // namespace

Registry& registry() { return immortal<Registry>(); }

Registry::Registry() {
  at_finalize([] { registry().close_all(); });
  add_report_section([](Report& report) { registry().describe(report); });
}

void Registry::add(PagedArray& array) {
  const std::scoped_lock lock(mutex_);
  arrays_[array.id()] = &array;
}

bool Registry::has_failed(PagedArray& array) {
  return array.cache().get(&array.state()->health) == ViewState::failed;
}

void Registry::stick(PagedArray& array, const Failure& failure, std::string message) {
  if (array.pending_ && !array.pending_->collected) return;
  array.pending_ = {failure, std::move(message)};
  array.has_pending_ = true;
}

// Moves every failure to the host. A team that only found its View failed, or its cache aborted,
// knows no cause; it is given that of the team that did.
void Registry::harvest() {
  std::vector<std::pair<PagedArray*, Failure>> found;
  for (const auto& [id, array] : arrays_) {
    if (has_failed(*array)) found.emplace_back(array, array->cache().get(&array->state()->failure));
  }
  for (const auto& [array, own] : found) {
    Failure failure = own;
    for (std::size_t hops = 0; hops < found.size() && is_echo(failure.trouble); ++hops) {
      const auto cause = std::ranges::find_if(found, [&](const auto& other) {
        return failure.trouble == Trouble::earlier
                   ? other.first->id() == failure.view
                   : other.second.trouble == Trouble::timed_out ||
                         other.second.trouble == Trouble::no_generation;
      });
      if (cause != found.end()) failure = cause->second;
    }
    const auto at_fault = arrays_.find(failure.view);
    std::string message =
        describe_failure(failure, at_fault != arrays_.end() ? at_fault->second : nullptr);
    if (failure.view != array->id())
      message.insert(0, concat("a kernel on ", quote(array->name()), " failed: "));
    stick(*array, failure, std::move(message));
    array->cache().put(&array->state()->health, ViewState::healthy);
  }
  for (const auto& [array, failure] : found) {
    try {
      const Cache::DirectoryLock recovery(array->cache());
    } catch (const PagingError&) {  // NOLINT(bugprone-empty-catch): the next lock tries again.
    }
  }
}

void Registry::collect(PagedArray& array) {
  const std::scoped_lock lock(mutex_);
  if (has_failed(array)) harvest();
  // It is not known what else the kernel wrote, so whichever View is checked first throws.
  array.traffic().lender().note_use();
  if (const auto damage = FileLender::take_any_damage(host_work().idle()))
    throw PagingError(*damage);
  const std::optional<PagedArray::Pending> pending = std::exchange(array.pending_, std::nullopt);
  array.has_pending_ = false;
  if (!pending) return;
  const Failure& failure = pending->failure;
  for (const auto& [id, other] : arrays_) {
    const bool same_pager = other->pending_ && failure.signature != 0 &&
                            other->pending_->failure.signature == failure.signature;
    if (same_pager) other->pending_->collected = true;
    if (failure.trouble == Trouble::store &&
        (same_pager || other == &array || id == failure.view)) {
      other->store_failure_thrown_ = true;
    }
  }
  throw PagingError(pending->message);
}

void Registry::add_host_failure(PagedArray& array, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  stick(array, {Trouble::store}, message);
}

void Registry::add_loop_failure(std::span<PagedArray* const> arrays, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  Failure failure{Trouble::store};
  for (const PagedArray* const array : arrays) failure.signature += mix(array->id());
  for (PagedArray* const array : arrays) stick(*array, failure, message);
}

void Registry::remove(PagedArray& array) {
  const std::scoped_lock lock(mutex_);
  if (has_failed(array)) harvest();
  if (array.pending_ && !array.pending_->collected) {
    say_and_fail_at_exit("a paging failure was never checked: " + array.pending_->message);
  }
  if (const auto damage = array.traffic().lender().take_damage())
    say_and_fail_at_exit("a paging failure was never checked: " + *damage);
  if (!array.is_forsaken()) released_.push_back(row_of(array));
  if (released_.size() > most_released_rows) released_.pop_front();
  forget(array);
}

void Registry::forget(PagedArray& array) noexcept {
  const std::scoped_lock lock(mutex_);
  arrays_.erase(array.id());
}

Registry::Row Registry::row_of(PagedArray& array) {
  return {{.name = shorten(array.name()),
           .page_bytes = array.traffic().grid().page_bytes(),
           .pages = array.traffic().grid().page_count(),
           .frames = array.cache().plan().frames,
           .stats = array.stats()},
          array.traffic().decoding()};
}

void Registry::describe(Report& report) {
  const std::scoped_lock lock(mutex_);
  const auto add = [&](Row row) {
    report.paged.push_back(std::move(row.first));
    report.decoding.push_back(std::move(row.second));
  };
  for (const Row& row : released_) add(row);
  for (const auto& [id, array] : arrays_) add(row_of(*array));
}

void Registry::close_all() {
  const std::scoped_lock lock(mutex_);
  while (!arrays_.empty()) arrays_.begin()->second->close();
}

}  // namespace larder::detail
