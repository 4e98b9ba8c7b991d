#include "store/s3/read_ahead.hpp"

#include <larder/core/size.hpp>

namespace larder::detail::s3 {
namespace {

constexpr std::size_t most_pending = 1024;
constexpr std::size_t most_pending_bytes = 256 * MiB;

}  // namespace

ReadAhead::Table::iterator ReadAhead::drop(Table::iterator pending) {
  if (pending->second.counted) bytes_ -= pending->second.counted->bytes();
  return pending_.erase(pending);
}

void ReadAhead::drop_oldest() {
  drop(std::ranges::min_element(pending_, {}, [](const auto& each) { return each.second.number; }));
}

void ReadAhead::start(const std::string& name, Fetch fetch) {
  if (::getpid() != owner_) return;
  const std::scoped_lock lock(mutex_);
  if (workers_.backlog() >= most_pending || !pending_.try_emplace(name, Pending{++started_}).second)
    return;
  if (pending_.size() > most_pending) drop_oldest();
  workers_.post(
      [this, name, number = started_, work = std::move(fetch)] { run(name, number, work); });
}

void ReadAhead::run(const std::string& name, std::uint64_t number, const Fetch& fetch) {
  const auto own = [&] {
    const auto found = pending_.find(name);
    return found != pending_.end() && found->second.number == number ? found : pending_.end();
  };
  std::promise<Download> promise;
  std::unique_lock lock(mutex_);
  if (own() == pending_.end()) return;
  own()->second.download = promise.get_future();
  lock.unlock();
  Download download;
  try {
    download = fetch();
  } catch (const std::exception&) {
    // One who waits already gets the failure. One who comes later tries afresh.
    lock.lock();
    if (own() != pending_.end()) drop(own());
    return promise.set_exception(std::current_exception());
  }
  promise.set_value(download);
  lock.lock();
  if (own() == pending_.end() || !download) return;
  const ByteView bytes = download->bytes;
  own()->second.counted =
      std::make_unique<CountedBuffer>("larder/downloads", bytes.data(), bytes.size());
  bytes_ += bytes.size();
  const std::size_t room = std::min(most_pending_bytes, room_for_buffers(bytes_));
  while (bytes_ > room) drop_oldest();
}

ReadAhead::Download ReadAhead::take(const std::string& name, const Fetch& fetch) {
  std::future<Download> download;
  if (::getpid() == owner_) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = pending_.find(name); found != pending_.end()) {
      download = std::move(found->second.download);
      drop(found);
    }
  }
  return download.valid() ? download.get() : fetch();
}

void ReadAhead::forget(const std::string& prefix) {
  const std::scoped_lock lock(mutex_);
  for (auto each = pending_.lower_bound(prefix);
       each != pending_.end() && each->first.starts_with(prefix);) {
    each = drop(each);
  }
}

}  // namespace larder::detail::s3
