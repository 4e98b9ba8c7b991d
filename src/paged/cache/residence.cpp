#include "paged/cache/residence.hpp"

#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::detail {
namespace {

// A set of more boxes costs more to keep than it saves.
constexpr std::ptrdiff_t most_boxes = 64;

std::atomic<std::uint64_t> uses_so_far{0};

bool is_ragged(const SectionSet& set) { return std::ssize(set) > most_boxes; }

}  // namespace

// A device's Pager may hold its View in a way that no launch copies, so there a View starts with
// the Pagers if its cache has frames.
Residence::Residence(PagedArray& array, const std::string& label)
    : array_(array),
      label_(array.array().is_anonymous() ? label : array.cache().plan().label),
      scope_(array.array().is_anonymous() ? current_scope() : array.cache().scope()),
      is_with_pagers_(array.cache().is_on_device() && array.cache().plan().starts_with_frames) {
  array_.traffic().changes().add_host_work(Notice::with_loops, is_with_pagers_ ? 0 : 1);
}

Residence::Lock::Lock(Residence& residence) : residence_(&residence) {
  residence.mutex_.lock();
  ++residence.locks_;
}

Residence::Lock::Lock(Residence& residence, std::adopt_lock_t /*locked*/) : residence_(&residence) {
  ++residence.locks_;
}

void Residence::Lock::share() {
  ++residence_->readers_;
  --residence_->locks_;
  residence_->mutex_.unlock();
  is_locked_ = false;
}

Residence::Lock::~Lock() {
  if (residence_ == nullptr) return;
  --(is_locked_ ? residence_->locks_ : residence_->readers_);
  if (is_locked_) residence_->mutex_.unlock();
}

std::optional<Residence::Lock> Residence::lock_if_idle() {
  if (!mutex_.try_lock()) return std::nullopt;
  std::optional<Lock> lock(std::in_place, *this, std::adopt_lock);
  if (locks_ != 1 || readers_ != 0) lock.reset();
  return lock;
}

Room& Residence::room() const { return array_.cache().room(); }

Request Residence::request(std::size_t bytes) const {
  return {.label = label_,
          .bytes = bytes,
          .where = array_.cache().plan().where,
          .in_scope = false,
          .scope = scope_};
}

// A team may call it, and the thread that has the lock may be waiting to launch behind that team.
void Residence::hand_to_pagers() {
  array_.array().standing().require_settled(array_.name());
  array_.require_sound();
  const auto deadline = std::chrono::system_clock::now() + array_.cache().timeout();
  const auto time_out = [&] {
    throw PagingError(
        concat("a Pager waited longer than LARDER_PAGING_TIMEOUT for another thread's loop over ",
               quote(array_.name())));
  };
  if (!mutex_.try_lock_until(deadline)) time_out();
  const Lock lock(*this, std::adopt_lock);
  if (has_met_pagers_) return;
  for (std::uint64_t polls = 1; readers_ != 0; host_pause(++polls)) {
    if (std::chrono::system_clock::now() > deadline) time_out();
  }
  evict();
  array_.cache().admit_view(*this);
  has_met_pagers_ = true;
  if (!is_with_pagers_.exchange(true))
    array_.traffic().changes().add_host_work(Notice::with_loops, -1);
}

void Residence::take_from_pagers() {
  if (is_with_pagers_) {
    array_.collect();
    end_turn_of_pagers();
  }
  array_.cache().give_up_frames();
}

bool Residence::leave_frames() {
  array_.fence();
  if (array_.cache().get(&array_.state()->health) != ViewState::healthy) return false;
  end_turn_of_pagers();
  return true;
}

void Residence::end_turn_of_pagers() {
  array_.empty_frames();
  array_.traffic().changes().add_host_work(Notice::with_loops, 1);
  is_with_pagers_ = false;
  if (std::exchange(has_met_pagers_, false)) array_.cache().dismiss_view(*this);
}

void Residence::close() {
  const Lock lock(*this);
  discard();
  if (std::exchange(has_met_pagers_, false)) array_.cache().dismiss_view(*this);
}

void Residence::abandon() noexcept {
  const Lock lock(*this);
  room().remove(*this);
}

void Residence::fence() {
  const Lock lock(*this);
  wait_for_readers(nullptr);
}

void Residence::wait_for_readers(const Queue* queue) {
  for (std::uint64_t polls = 1; readers_ != 0; ++polls) host_pause(polls);
  wait_for_queues(queue);
}

void Residence::wait_for_queues(const Queue* queue) {
  std::erase_if(queues_, [&](const std::shared_ptr<const Queue>& other) {
    if (queue != nullptr && queue->is_device() && queue->identity() == other->identity())
      return false;
    other->fence();
    return true;
  });
}

void Residence::note_use(const std::shared_ptr<const Queue>& queue) {
  last_use_ = ++uses_so_far;
  if (!queue->is_device()) return wait_for_queues(nullptr);
  if (std::ranges::count(queues_, queue->identity(), &Queue::identity) != 0) return;
  if (std::ssize(queues_) > most_boxes) wait_for_readers(nullptr);
  queues_.push_back(queue);
}

void Residence::catch_up() {
  Changes& changes = array_.traffic().changes();
  if (changes.revision() == revision_) return;
  const Changes::Since since = changes.since(revision_);
  dirty_.subtract(since.superseded);
  valid_.subtract(since.changed);
  valid_.add(dirty_);
  revision_ = since.revision;
  margin.reset();
}

SectionSet Residence::missing(const Section& section) {
  catch_up();
  if (valid_.covers(section)) return {};
  if (is_ragged(valid_)) {
    write_back();
    valid_ = {};
  }
  return lacking(section);
}

SectionSet Residence::lacking(const Section& section) {
  catch_up();
  SectionSet rest(section);
  rest.subtract(valid_);
  return rest;
}

void Residence::note_loaded(const Section& section) {
  valid_.add(section);
  margin.reset();
}

void Residence::note_written(const Section& section) {
  catch_up();
  note_loaded(section);
  dirty_.add(section);
}

void Residence::forget(const Section& section) {
  const Lock lock(*this);
  valid_.subtract(section);
  dirty_.subtract(section);
  margin.reset();
}

void Residence::write_back(const std::optional<Section>& section) {
  const Lock lock(*this);
  if (dirty_.empty()) return;
  wait_for_readers(nullptr);
  catch_up();
  const SectionSet written = section ? dirty_.within(*section) : dirty_;
  try_all(written.size(), [&](std::size_t i) {
    const Section& part = written.begin()[static_cast<std::ptrdiff_t>(i)];
    room().bus().store(array_.traffic(), window_->part(part), revision_, nullptr);
    dirty_.subtract(part);
  });
}

void Residence::set_window(std::unique_ptr<Room::Block> memory, const Section& box) {
  const Grid& grid = array_.traffic().grid();
  if (!window_) revision_ = array_.traffic().changes().revision();
  window_.emplace(StridedBox::dense(box, grid.order(), grid.element()), memory->address());
  bytes_ = memory->bytes();
  memory_ = std::move(memory);
  margin.reset();
  last_use_ = ++uses_so_far;
  room().add(*this);
}

void Residence::start_as_zeros() {
  const Lock lock(*this);
  const Grid& grid = array_.traffic().grid();
  const Request all = request(bytes_in(grid.shape(), grid.element()));
  if (all.bytes == 0 || room().used() + all.bytes > room().capacity(all)) return;
  try {
    set_window(std::make_unique<Room::Block>(room(), all), grid.whole());
  } catch (const OutOfMemory&) {
    return;
  }
  room().bus().zero(window_->data, all.bytes);
  note_loaded(grid.whole());
}

void Residence::reshape(const Section& box, const Queue& queue) {
  const Grid& grid = array_.traffic().grid();
  const Request wanted = request(bytes_in(box.extents(), grid.element()));
  wait_for_readers(nullptr);
  catch_up();
  if (window_ && (!contains(box, overlap(window_->section, grid.whole())) ||
                  room().used() + wanted.bytes > room().capacity(wanted))) {
    evict();
  }
  auto memory = std::make_unique<Room::Block>(room(), wanted);
  const StridedSpan wider(StridedBox::dense(box, grid.order(), grid.element()), memory->address());
  std::vector<BlockCopy> kept;
  for (const Section& part : valid_) kept.push_back(BlockCopy::of(part, wider, *window_));
  if (!kept.empty()) {
    queue.copy(kept);
    queue.fence();
  }
  set_window(std::move(memory), box);
}

void Residence::evict() {
  if (!window_) return;
  write_back();
  std::size_t pages = 0;
  const Section held = overlap(window_->section, array_.traffic().grid().whole());
  for (const Section& part : valid_) pages += pages_begun_in(array_.traffic().grid(), part, held);
  array_.count_on_host({.evictions = std::max<std::size_t>(pages, valid_.empty() ? 0 : 1)});
  discard();
}

void Residence::discard() {
  if (!window_) return;
  room().remove(*this);
  wait_for_readers(nullptr);
  valid_ = dirty_ = {};
  margin.reset();
  window_.reset();
  memory_.reset();
  bytes_ = 0;
}

SectionSet Residence::read(const StridedSpan& out) {
  const Lock lock(*this);
  SectionSet rest(out.section);
  if (!window_) return rest;
  wait_for_readers(nullptr);
  catch_up();
  for (const Section& part : valid_.within(out.section)) {
    room().bus().download(out.part(part), *window_);
    rest.subtract(part);
  }
  return rest;
}

bool Residence::write(const StridedSpan& in) {
  const Lock lock(*this);
  if (!window_ || !contains(window_->section, in.section) || is_ragged(dirty_)) return false;
  wait_for_readers(nullptr);
  catch_up();
  room().bus().upload(window_->part(in.section), in);
  note_written(in.section);
  return true;
}

}  // namespace larder::detail
