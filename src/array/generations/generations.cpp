#include "array/generations/generations.hpp"

#include <larder/core/error.hpp>
#include <larder/core/settings.hpp>

#include "array/array.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

constexpr std::string_view stamps_prefix = "generations-";
constexpr const char* wide_record = "wide";

Stamps stamps_in(const Object* object, const Section& page) {
  return object != nullptr ? Stamps::parse(text_of(object->read_all()), page) : Stamps();
}

}  // namespace

std::string describe_lag(std::uint64_t wanted, std::uint64_t found) {
  return concat("generation ", wanted, " was wanted and did not come in time; generation ", found,
                " was found");
}

std::string Generations::key_of(const std::string& record) const {
  return join(join(array_.home_->folder(), private_name), concat(stamps_prefix, record));
}

void Generations::add_to_home(const std::string& record, const Section& bounds,
                              const Section& section, std::uint64_t generation) {
  if (!array_.home_) return;
  array_.home_->home()->update(key_of(record), [&](const Object* current) {
    Stamps stamps = stamps_in(current, bounds);
    stamps.add(section.within(bounds), generation);
    return copy_of(bytes_of(stamps.text()));
  });
}

void Generations::stamp(const Section& section, std::uint64_t generation) {
  if (generation == 0 || section.empty()) return;
  const bool is_wide = array_.grid().is_wide(section);
  if (array_.home_) {
    array_.tag_->require_writable();
    const std::vector<std::size_t> pages =
        is_wide ? array_.pages_in_tiers(section) : array_.grid().pages_of(section);
    array_.tag_->sync(std::vector<BlobName>(pages.begin(), pages.end()));
    array_.finish_in_home();
    array_.home_->require_unreplaced();
  }
  is_wide ? stamp_widely(section, generation) : stamp_pages(section, generation);
  stamped_->notify_all();
}

void Generations::stamp_pages(const Section& section, std::uint64_t generation) {
  const std::vector<std::size_t> pages = array_.grid().pages_of(section);
  const auto stamp_page = [&](std::size_t i) {
    const Section page = array_.grid().section_of(pages[i]);
    const std::scoped_lock learning(learning_[pages[i] % learning_.size()]);
    add_to_home(std::to_string(pages[i]), page, section, generation);
    const std::scoped_lock lock(mutex_);
    pages_[pages[i]].add(section.within(page), generation);
    ++stampings_;
  };
  in_parallel(pages.size(), stamp_page, array_.home_ ? array_.home_->threads(0) : 1);
}

void Generations::stamp_widely(const Section& section, std::uint64_t generation) {
  const std::scoped_lock learning(learning_widely_);
  add_to_home(wide_record, array_.grid().whole(), section, generation);
  const std::scoped_lock lock(mutex_);
  wide_.add(section, generation);
  ++wide_changes_;
  ++stampings_;
}

Stamps Generations::wide_stamps(const Section& section) {
  const std::scoped_lock lock(mutex_);
  return wide_.within(section);
}

std::uint64_t Generations::known(std::size_t page, const Section& section) {
  const std::scoped_lock lock(mutex_);
  Stamps stamps = wide_.within(section);
  const auto own = pages_.find(page);
  if (own == pages_.end()) return stamps.lowest(section);
  if (stamps.all().empty()) return own->second.lowest(section);
  stamps.add(own->second);
  return stamps.lowest(section);
}

// Copies from before another process's stamp must be gone before anyone here can see it.
void Generations::learn(std::size_t page) {
  const std::scoped_lock learning(learning_[page % learning_.size()]);
  const Stamps shared = stamps_in(array_.home_->home()->open(key_of(std::to_string(page))).get(),
                                  array_.grid().section_of(page));
  std::unique_lock lock(mutex_);
  Stamps merged = pages_[page];
  lock.unlock();
  const SectionSet risen = merged.add(shared);
  if (risen.empty()) return;
  array_.refresh_page(page);
  for (const Section& part : risen) array_.announce(part);
  lock.lock();
  pages_[page] = std::move(merged);
}

void Generations::learn_wide_stamps() {
  const Section whole = array_.grid().whole();
  if (!array_.home_ || !array_.grid().is_wide(whole)) return;
  const std::scoped_lock learning(learning_widely_);
  Stamps merged = wide_stamps(whole);
  const SectionSet risen =
      merged.add(stamps_in(array_.home_->home()->open(key_of(wide_record)).get(), whole));
  if (risen.empty()) return;
  for (const Section& part : risen) array_.refresh_section(part);
  const std::scoped_lock lock(mutex_);
  wide_ = std::move(merged);
  ++wide_changes_;
}

std::optional<Generations::Lag> Generations::lag_on(std::size_t page, const Section& section,
                                                    std::uint64_t wanted) {
  const Section part = array_.grid().part_on(page, section);
  if (array_.home_ && known(page, part) < wanted) learn(page);
  if (known(page, part) < wanted) learn_wide_stamps();
  const std::uint64_t found = known(page, part);
  return found < wanted ? std::optional(Lag{page, found}) : std::nullopt;
}

// A new wide stamp may cover pages past counting, so it starts the visit again.
void Generations::visit_older(const Section& section, std::uint64_t wanted,
                              const std::function<bool(std::size_t)>& stops) {
  if (wanted == 0) return;
  const Grid& grid = array_.grid();
  std::uint64_t seen = 0;
  do {
    seen = wide_changes_;
    for (const Section& part : wide_stamps(section).before(section, wanted)) {
      const std::size_t count = grid.count_pages_of(part);
      for (std::size_t n = 0; n < count && seen == wide_changes_; ++n) {
        if (stops(grid.nth_page_of(part, n))) return;
      }
    }
  } while (seen != wide_changes_);
}

std::optional<Generations::Lag> Generations::lag(const Section& section, std::uint64_t wanted) {
  std::optional<Lag> behind;
  visit_older(section, wanted, [&](std::size_t page) {
    behind = lag_on(page, section, wanted);
    return behind.has_value();
  });
  return behind;
}

void Generations::wait(const Section& section, std::uint64_t wanted) {
  visit_older(section, wanted, [&](std::size_t page) {
    wait_for(page, section, wanted);
    return false;
  });
}

void Generations::wait_for(std::size_t page, const Section& section, std::uint64_t wanted) {
  using Seconds = std::chrono::duration<double>;
  const auto since = std::chrono::steady_clock::now();
  for (;;) {
    std::unique_lock lock(mutex_);
    const std::uint64_t seen = stampings_;
    lock.unlock();
    const std::optional<Lag> behind = lag_on(page, section, wanted);
    if (!behind) return;
    const Seconds waited = std::chrono::steady_clock::now() - since;
    if (waited.count() > settings().generation_timeout) {
      throw PagingError(concat("paged View ", quote(array_.name()), ", page ", page, ": ",
                               describe_lag(wanted, behind->found),
                               " (LARDER_GENERATION_TIMEOUT)"));
    }
    // Another process cannot wake this one, so the home is asked less and less often.
    const Seconds nap(std::clamp(waited.count() / 16, 1e-4, 0.1));
    lock.lock();
    stamped_->wait_until(lock, std::chrono::system_clock::now() + nap,
                         [&] { return stampings_ != seen; });
  }
}

// Nothing in a part is older than its wide stamp, so the first page that is no newer ends the
// search.
std::uint64_t Generations::lowest(const Section& section) {
  if (section.empty()) return 0;
  learn_wide_stamps();
  const Grid& grid = array_.grid();
  const Stamps wide = wide_stamps(section);
  std::map<std::uint64_t, SectionSet> floors = wide.all();
  floors[0].add(wide.before(section, 1));
  std::uint64_t least = UINT64_MAX;
  for (const auto& [floor, parts] : floors) {
    for (const Section& part : parts) {
      const std::size_t count = grid.count_pages_of(part);
      for (std::size_t n = 0; n < count && least > floor; ++n) {
        const std::size_t page = grid.nth_page_of(part, n);
        if (array_.home_) learn(page);
        least = std::min(least, known(page, grid.part_on(page, part)));
      }
    }
  }
  return least;
}

void Generations::erase_from_home() {
  if (!array_.home_) return;
  Home& home = *array_.home_->home();
  const std::string folder = join(array_.home_->folder(), private_name);
  std::vector<std::string> keys;
  for (const auto& listed : home.list(folder)) {
    if (listed.name.starts_with(stamps_prefix)) keys.push_back(join(folder, listed.name));
  }
  home.remove_all(keys);
}

void Generations::forget() {
  const std::scoped_lock lock(mutex_);
  pages_.clear();
  wide_ = {};
}

}  // namespace larder::detail
