#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/bytes.hpp"

namespace larder::detail {

/// The processes of a collective call. This class is one process alone; the `mpi` part derives the
/// real thing. `purpose` names the call in errors. A wait that times out throws `PagingError`.
class Ranks {
 public:
  virtual ~Ranks() = default;

  virtual std::size_t rank() const { return 0; }
  virtual std::size_t size() const { return 1; }
  bool is_first() const { return rank() == 0; }

  virtual std::uint64_t least(std::string_view /*purpose*/, std::uint64_t own) { return own; }
  /// The same for each of as many numbers on every rank.
  virtual std::vector<std::int64_t> least_of_each(std::string_view /*purpose*/,
                                                  std::vector<std::int64_t> own) {
    return own;
  }
  virtual std::string broadcast(std::string_view /*purpose*/, std::string text,
                                std::size_t /*from*/) {
    return text;
  }

  /// Every rank runs `action`, and waits for the others. If it throws on any rank, this throws on
  /// all: an exception of the same kind, that names the first such rank.
  void together(std::string_view purpose, const std::function<void()>& action);
  /// Throws `UsageError` on every rank unless all give the same description.
  void require_same(std::string_view purpose, const std::string& description);
};

/// Messages between the ranks that share one array, which arrive in the order of their sending.
class Channel {
 public:
  struct Message {
    std::size_t rank = 0;
    std::span<std::byte> bytes;
  };

  virtual ~Channel() = default;
  /// `buffers` is kept until the messages have arrived, even if that is for ever.
  virtual void post(const std::vector<Message>& sends, const std::vector<Message>& receives,
                    std::shared_ptr<void> buffers) = 0;
  /// For all that was posted.
  virtual void wait(std::string_view purpose) = 0;
};

}  // namespace larder::detail
