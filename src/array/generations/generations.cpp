#include "array/generations/generations.hpp"

#include <larder/core/error.hpp>
#include <larder/core/settings.hpp>

#include "array/array.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

constexpr std::string_view stamps_prefix = "generations-";

Stamps stamps_in(const Object* object, const Section& page) {
  return object != nullptr ? Stamps::parse(text_of(object->read_all()), page) : Stamps();
}

}  // namespace

std::string describe_lag(std::uint64_t wanted, std::uint64_t found) {
  return concat("generation ", wanted, " was wanted and did not come in time; generation ", found,
                " was found");
}

std::string Generations::key_of(std::size_t page) const {
  return join(join(array_.home_->folder(), private_name), concat(stamps_prefix, page));
}

void Generations::stamp(const Section& section, std::uint64_t generation) {
  if (generation == 0 || section.empty()) return;
  const Grid& grid = array_.grid();
  const std::vector<std::size_t> pages = grid.pages_of(section);
  if (array_.home_) {
    array_.tag_->sync(std::vector<BlobName>(pages.begin(), pages.end()));
    array_.finish_in_home();
  }
  const auto stamp_page = [&](std::size_t i) {
    const Section page = grid.section_of(pages[i]);
    const std::scoped_lock learning(learning_[pages[i] % learning_.size()]);
    if (array_.home_) {
      array_.home_->home()->update(key_of(pages[i]), [&](const Object* current) {
        Stamps stamps = stamps_in(current, page);
        stamps.add(section.within(page), generation);
        return copy_of(bytes_of(stamps.text()));
      });
    }
    const std::scoped_lock lock(mutex_);
    pages_[pages[i]].add(section.within(page), generation);
    ++stampings_;
  };
  in_parallel(pages.size(), stamp_page, array_.home_ ? array_.home_->threads(0) : 1);
  stamped_->notify_all();
}

std::uint64_t Generations::known(std::size_t page, const Section& section) {
  const std::scoped_lock lock(mutex_);
  const auto stamps = pages_.find(page);
  return stamps != pages_.end() ? stamps->second.lowest(section) : 0;
}

// Copies from before another process's stamp must be gone before anyone here can see it.
void Generations::learn(std::size_t page) {
  const std::scoped_lock learning(learning_[page % learning_.size()]);
  const Stamps shared =
      stamps_in(array_.home_->home()->open(key_of(page)).get(), array_.grid().section_of(page));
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

std::optional<Generations::Lag> Generations::lag(const Section& section, std::uint64_t wanted) {
  if (wanted == 0) return std::nullopt;
  for (const std::size_t page : array_.grid().pages_of(section)) {
    const Section part = array_.grid().part_on(page, section);
    if (array_.home_ && known(page, part) < wanted) learn(page);
    if (const std::uint64_t found = known(page, part); found < wanted) return Lag{page, found};
  }
  return std::nullopt;
}

void Generations::wait(const Section& section, std::uint64_t wanted) {
  if (wanted == 0) return;
  using Seconds = std::chrono::duration<double>;
  auto since = std::chrono::steady_clock::now();
  for (const std::size_t page : array_.grid().pages_of(section)) {
    for (;;) {
      std::unique_lock lock(mutex_);
      const std::uint64_t seen = stampings_;
      lock.unlock();
      const std::optional<Lag> behind = lag(array_.grid().part_on(page, section), wanted);
      if (!behind) {
        since = std::chrono::steady_clock::now();
        break;
      }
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
}

std::uint64_t Generations::lowest(const Section& section) {
  if (section.empty()) return 0;
  // A sparse array may have too many pages to list, so the first is tried alone.
  Section corner = section;
  for (std::size_t axis = 0; axis < corner.rank(); ++axis)
    corner.end[axis] = corner.begin[axis] + 1;
  if (lag(corner, 1)) return 0;
  std::uint64_t least = UINT64_MAX;
  for (const std::size_t page : array_.grid().pages_of(section)) {
    if (array_.home_) learn(page);
    least = std::min(least, known(page, array_.grid().part_on(page, section)));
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
}

}  // namespace larder::detail
