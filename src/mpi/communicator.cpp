#include "mpi/communicator.hpp"

#include <array>
#include <chrono>
#include <climits>
#include <mutex>
#include <thread>

#include <larder/core/error.hpp>
#include <larder/core/settings.hpp>
#include <larder/core/size.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr int fewest_tags = 32767;  // The standard promises no more.
constexpr std::size_t largest_message = GiB;
constexpr Seconds spinning_time(0.02);

bool mpi_is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

bool may_call_mpi() {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  if (!mpi_is_running()) return false;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  return level > MPI_THREAD_FUNNELED || (level == MPI_THREAD_FUNNELED && is_main != 0);
}

void require_mpi() {
  if (may_call_mpi()) return;
  if (!mpi_is_running())
    throw UsageError("larder::mpi works between MPI_Init_thread and MPI_Finalize");
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  throw UsageError(level == MPI_THREAD_SINGLE
                       ? "larder::mpi needs the thread level MPI_THREAD_FUNNELED, since Larder has "
                         "threads, but MPI has MPI_THREAD_SINGLE; start it with MPI_Init_thread"
                       : "with MPI_THREAD_FUNNELED, only the thread that started MPI may use "
                         "larder::mpi and its Views; ask for MPI_THREAD_SERIALIZED");
}

std::string text_of_error(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int size = 0;
  MPI_Error_string(code, text.data(), &size);
  return {text.data(), static_cast<std::size_t>(size)};
}

// The user's communicator keeps Larder's duplicate, until it is freed.
int attribute_key() {
  static const int key = [] {
    int made = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(
        MPI_COMM_NULL_COPY_FN,
        [](MPI_Comm /*comm*/, int /*key*/, void* value, void* /*state*/) {
          delete static_cast<std::shared_ptr<Communicator>*>(value);
          return MPI_SUCCESS;
        },
        &made, nullptr);
    return made;
  }();
  return key;
}

// MPI may still write to the memory of an operation that was given up.
void keep_for_ever(std::shared_ptr<void> memory) {
  struct Kept {
    std::mutex mutex;
    std::vector<std::shared_ptr<void>> all;
  };
  const std::scoped_lock lock(immortal<Kept>().mutex);
  immortal<Kept>().all.push_back(std::move(memory));
}

}  // namespace

class Communicator::Messages final : public Channel {
 public:
  Messages(std::shared_ptr<Communicator> ranks, int tag) : ranks_(std::move(ranks)), tag_(tag) {}
  ~Messages() override {
    if (pending_.memory) keep_for_ever(std::move(pending_.memory));
  }

  void post(const std::vector<Message>& sends, const std::vector<Message>& receives,
            std::shared_ptr<void> buffers) override {
    ranks_->require_usable();
    pending_ = {{}, {}, std::move(buffers)};
    for (const Message& message : receives) start(message, MPI_Irecv);
    for (const Message& message : sends) start(message, MPI_Isend);
  }

  void wait(std::string_view purpose) override {
    ranks_->require_usable();
    ranks_->wait(purpose, pending_);
  }

 private:
  template <class Start>
  void start(const Message& message, const Start& operation) {
    for (std::size_t at = 0; at < message.bytes.size(); at += largest_message) {
      const int code =
          operation(&message.bytes[at],
                    static_cast<int>(std::min(message.bytes.size() - at, largest_message)),
                    MPI_BYTE, pending_.peers.emplace_back(message.rank), tag_, ranks_->comm_,
                    &pending_.requests.emplace_back(MPI_REQUEST_NULL));
      if (code == MPI_SUCCESS) continue;
      ranks_->give_up(concat("MPI cannot reach rank ", message.rank, ": ", text_of_error(code)),
                      pending_);
    }
  }

  std::shared_ptr<Communicator> ranks_;
  int tag_;
  Pending pending_{{}};
};

std::shared_ptr<Communicator> Communicator::of(MPI_Comm comm) {
  require_mpi();
  int is_between_groups = 0;
  if (comm != MPI_COMM_NULL) MPI_Comm_test_inter(comm, &is_between_groups);
  if (comm == MPI_COMM_NULL || is_between_groups != 0)
    throw UsageError("larder::mpi takes neither MPI_COMM_NULL nor an intercommunicator");
  void* kept = nullptr;
  int is_known = 0;
  MPI_Comm_get_attr(comm, attribute_key(), static_cast<void*>(&kept), &is_known);
  if (is_known != 0) return *static_cast<std::shared_ptr<Communicator>*>(kept);

  const std::shared_ptr<Communicator> made(new Communicator);
  MPI_Comm_set_attr(comm, attribute_key(), new std::shared_ptr<Communicator>(made));
  MPI_Comm_rank(comm, &made->rank_);
  MPI_Comm_size(comm, &made->size_);
  made->run("the first call of larder::mpi", made,
            [&](MPI_Request* request) { return MPI_Comm_idup(comm, &made->comm_, request); });
  MPI_Comm_set_errhandler(made->comm_, MPI_ERRORS_RETURN);
  return made;
}

Communicator::~Communicator() {
  if (!failure_ && comm_ != MPI_COMM_NULL && may_call_mpi()) MPI_Comm_free(&comm_);
}

void Communicator::require_usable() const {
  require_mpi();
  if (failure_) throw PagingError("these ranks have failed before: " + *failure_);
}

void Communicator::give_up(const std::string& message, Pending& pending) {
  failure_ = message;
  keep_for_ever(std::exchange(pending, {{}}).memory);
  throw PagingError(message);
}

void Communicator::wait(std::string_view purpose, Pending& pending) {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t next = 0; next < pending.requests.size();) {
    int is_done = 0;
    const int code = MPI_Test(&pending.requests[next], &is_done, MPI_STATUS_IGNORE);
    if (code == MPI_SUCCESS && is_done != 0) {
      ++next;
      continue;
    }
    const Seconds waited = std::chrono::steady_clock::now() - start;
    if (code == MPI_SUCCESS && waited.count() <= settings().generation_timeout) {
      if (waited > spinning_time)
        std::this_thread::sleep_for(std::min(waited / 256, Seconds(1e-3)));
      continue;
    }
    const std::string peer =
        pending.peers.empty() ? "another rank" : concat("rank ", pending.peers[next]);
    give_up(
        concat(
            purpose, " failed on rank ", rank_, ": ",
            code != MPI_SUCCESS
                ? concat("MPI says of ", peer, ": ", text_of_error(code))
                : concat(
                      peer, " did not answer in ", settings().generation_timeout,
                      " s (LARDER_GENERATION_TIMEOUT); it has died, or does not make this call")),
        pending);
  }
  pending = {{}};
}

void Communicator::run(std::string_view purpose, std::shared_ptr<void> memory,
                       const std::function<int(MPI_Request*)>& start) {
  require_usable();
  Pending pending{.memory = std::move(memory)};
  if (const int code = start(pending.requests.data()); code != MPI_SUCCESS)
    give_up(concat(purpose, " failed on rank ", rank_, ": MPI says: ", text_of_error(code)),
            pending);
  wait(purpose, pending);
}

// Every collective call begins with this one, so ranks that are in different calls all learn of it.
// Some MPI libraries compare unsigned numbers as signed ones, so all are made signed.
std::uint64_t Communicator::least(std::string_view purpose, std::uint64_t own) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  const std::uint64_t call = crc32c_of(bytes_of(purpose.substr(0, purpose.find('\''))));
  const auto values =
      std::make_shared<std::array<std::uint64_t, 3>>(std::array{own ^ sign, call, ~call});
  run(purpose, values, [&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, values->data(), 3, MPI_INT64_T, MPI_MIN, comm_, request);
  });
  if ((*values)[1] == ~(*values)[2]) return (*values)[0] ^ sign;
  Pending none;
  give_up(concat(purpose, " failed on rank ", rank_,
                 ": other ranks are in another collective call of Larder's"),
          none);
}

std::uint64_t Communicator::sum(std::string_view purpose, std::uint64_t own) {
  least(purpose, 0);
  const auto value = std::make_shared<std::uint64_t>(own);
  run(purpose, value, [&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, value.get(), 1, MPI_INT64_T, MPI_SUM, comm_, request);
  });
  return *value;
}

std::vector<std::int64_t> Communicator::least_of_each(std::string_view purpose,
                                                      std::vector<std::int64_t> own) {
  const auto values = std::make_shared<std::vector<std::int64_t>>(std::move(own));
  run(purpose, values, [&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, values->data(), static_cast<int>(values->size()),
                          MPI_INT64_T, MPI_MIN, comm_, request);
  });
  return std::move(*values);
}

std::string Communicator::broadcast(std::string_view purpose, std::string text, std::size_t from) {
  const auto shared = std::make_shared<std::string>(std::move(text));
  shared->resize(
      least(purpose, std::min(rank() == from ? shared->size() : SIZE_MAX, largest_message)));
  run(purpose, shared, [&](MPI_Request* request) {
    return MPI_Ibcast(shared->data(), static_cast<int>(shared->size()), MPI_CHAR,
                      static_cast<int>(from), comm_, request);
  });
  return std::move(*shared);
}

std::vector<std::string> Communicator::gather(std::string_view purpose, std::string text,
                                              Audience audience) {
  struct Memory {
    std::string own;
    std::vector<int> sizes;
    std::vector<int> offsets{0};
    std::string all{};
  };
  if (const std::uint64_t bytes = sum(purpose, text.size()); bytes > INT_MAX)
    throw UsageError(concat(purpose, " takes ", format_size(bytes), ", over the limit of 2 GiB"));
  const auto memory = std::make_shared<Memory>(Memory{std::move(text), std::vector<int>(size())});
  auto& [own, sizes, offsets, all] = *memory;
  const int own_size = sizes[rank()] = static_cast<int>(own.size());
  run(purpose, memory, [&](MPI_Request* request) {
    return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_INT, memory->sizes.data(), 1, MPI_INT, comm_,
                          request);
  });
  for (const int each : sizes) offsets.push_back(offsets.back() + each);
  const bool receives = audience == Audience::all || is_first();
  all.resize(receives ? static_cast<std::size_t>(offsets.back()) : 0);
  run(purpose, memory, [&, &in = *memory](MPI_Request* request) {
    return audience == Audience::all
               ? MPI_Iallgatherv(in.own.data(), own_size, MPI_CHAR, in.all.data(), in.sizes.data(),
                                 in.offsets.data(), MPI_CHAR, comm_, request)
               : MPI_Igatherv(in.own.data(), own_size, MPI_CHAR, in.all.data(), in.sizes.data(),
                              in.offsets.data(), MPI_CHAR, 0, comm_, request);
  });
  std::vector<std::string> texts;
  for (std::size_t each = 0; receives && each < size(); ++each)
    texts.push_back(
        all.substr(static_cast<std::size_t>(offsets[each]), static_cast<std::size_t>(sizes[each])));
  return texts;
}

std::unique_ptr<Channel> Communicator::open_channel() {
  channels_ = (channels_ + 1) % fewest_tags;
  return std::make_unique<Messages>(shared_from_this(), channels_);
}

}  // namespace larder::detail
