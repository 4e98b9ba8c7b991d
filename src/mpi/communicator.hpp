#pragma once

#include <mpi.h>

#include <optional>

#include "core/ranks.hpp"

namespace larder::detail {

/// Larder's private duplicate of a user's communicator. Every wait on it has a deadline, after
/// which it refuses all further calls, since the ranks may no longer be in step.
class Communicator final : public Ranks, public std::enable_shared_from_this<Communicator> {
 public:
  /// Collective the first time. Throws `UsageError` unless this thread may call MPI.
  static std::shared_ptr<Communicator> of(MPI_Comm comm);

  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() override;

  std::size_t rank() const override { return static_cast<std::size_t>(rank_); }
  std::size_t size() const override { return static_cast<std::size_t>(size_); }

  std::uint64_t least(std::string_view purpose, std::uint64_t own) override;
  std::vector<std::int64_t> least_of_each(std::string_view purpose,
                                          std::vector<std::int64_t> own) override;
  std::uint64_t sum(std::string_view purpose, std::uint64_t own);
  std::string broadcast(std::string_view purpose, std::string text, std::size_t from) override;
  /// Every rank's text, in order. `Audience::first` gives the other ranks none.
  enum class Audience : std::uint8_t { first, all };
  std::vector<std::string> gather(std::string_view purpose, std::string text, Audience audience);

  /// Collective, but waits for nobody.
  std::unique_ptr<Channel> open_channel();

 private:
  class Messages;

  /// Operations under way, and the memory that MPI may touch until they end.
  struct Pending {
    std::vector<MPI_Request> requests{MPI_REQUEST_NULL};
    std::vector<int> peers{};  ///< For each request, unless it is collective.
    std::shared_ptr<void> memory{};
  };

  Communicator() = default;
  void require_usable() const;
  /// `start` begins one collective operation on `memory`.
  void run(std::string_view purpose, std::shared_ptr<void> memory,
           const std::function<int(MPI_Request*)>& start);
  void wait(std::string_view purpose, Pending& pending);
  [[noreturn]] void give_up(const std::string& message, Pending& pending);

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int channels_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace larder::detail
