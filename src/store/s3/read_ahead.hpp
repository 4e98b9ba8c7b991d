#pragma once

#include <unistd.h>

#include <future>
#include <map>

#include "core/system/workers.hpp"
#include "ledger/buffers.hpp"
#include "store/s3/piece.hpp"

namespace larder::detail::s3 {

/// Downloads that begin before anyone waits for them. Each is handed out once. Thread-safe.
class ReadAhead {
 public:
  using Download = std::shared_ptr<const Piece>;  ///< Null for an absent object.
  using Fetch = std::function<Download()>;

  explicit ReadAhead(std::size_t threads) : workers_(threads) {}

  void start(const std::string& name, Fetch fetch);
  /// What `start` has fetched or is fetching, or else what `fetch` does now.
  Download take(const std::string& name, const Fetch& fetch);
  /// Drops those whose names begin so, as they may be out of date.
  void forget(const std::string& prefix);

 private:
  struct Pending {
    std::uint64_t number = 0;
    std::future<Download> download{};          ///< Valid once a thread has begun it.
    std::unique_ptr<CountedBuffer> counted{};  ///< Once it has come.
  };
  using Table = std::map<std::string, Pending>;

  void run(const std::string& name, std::uint64_t number, const Fetch& fetch);
  Table::iterator drop(Table::iterator pending);
  void drop_oldest();

  std::mutex mutex_;
  Table pending_;
  std::uint64_t started_ = 0;
  std::size_t bytes_ = 0;
  pid_t owner_ = ::getpid();  ///< A forked child has none of the threads.
  Workers workers_;
};

}  // namespace larder::detail::s3
