#include "paged/transport/service.hpp"

#include <algorithm>
#include <memory>

#include <larder/backend/detail/atomics.hpp>
#include <larder/core/size.hpp>

#include "core/system/system.hpp"
#include "core/system/threads.hpp"

namespace larder::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A fault is answered within microseconds while others are coming, and an idle cache costs little.
// A clerk spins or sleeps but never yields: on a busy core, each yield forfeits a time slice.
constexpr auto spin_time = 100us;
constexpr auto longest_nap = 1ms;
constexpr auto clock_tick = 10ms;

std::size_t clerk_count(std::size_t slots) {
  const std::size_t cores = std::thread::hardware_concurrency() / ranks_on_node();
  return std::min(slots, std::clamp<std::size_t>(cores / 2, 1, 8));
}

Request sized(Request request, std::size_t slots, std::size_t frame_stride) {
  request.bytes = slots * (frame_stride + sizeof(Letter) + sizeof(Reply)) + cache_line;
  return request;
}

}  // namespace

Service::Service(const Request& memory, std::size_t slots, std::size_t frame_stride)
    : slots_(slots),
      frame_stride_(frame_stride),
      memory_(sized(memory, slots, frame_stride), {}),
      desks_(slots),
      clerks_(clerk_count(slots)) {
  mailbox_.staging = memory_.address();
  mailbox_.letters = reinterpret_cast<Letter*>(mailbox_.staging + slots * frame_stride);
  mailbox_.replies = reinterpret_cast<Reply*>(mailbox_.letters + slots);
  std::uninitialized_value_construct_n(mailbox_.letters, slots);
  std::uninitialized_value_construct_n(mailbox_.replies, slots);
  clock_ =
      std::construct_at(reinterpret_cast<Word*>(mailbox_.replies + slots), host_milliseconds());
  mailbox_.milliseconds = clock_;
  mailbox_.slot_count = static_cast<Word>(slots);
  for (std::size_t i = 0; i < clerks_.size(); ++i) {
    clerks_[i].thread = std::jthread([this, i](const std::stop_token& stop) { serve(stop, i); });
  }
  timekeeper_ = std::jthread([this](const std::stop_token& stop) { keep_time(stop); });
}

Service::~Service() {
  timekeeper_.request_stop();
  for (Clerk& clerk : clerks_) clerk.thread.request_stop();
  for (Clerk& clerk : clerks_) clerk.thread.join();
}

MailboxState Service::mailbox() const { return mailbox_; }

void Service::keep_time(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    poke<Scope::system>(clock_, host_milliseconds());
    std::this_thread::sleep_for(clock_tick);
  }
}

void Service::serve(const std::stop_token& stop, std::size_t clerk) {
  for (Clock::time_point last_letter = Clock::now() - 1s; !stop.stop_requested();) {
    std::unique_lock lock(clerks_[clerk].mutex, std::defer_lock);
    if (clerks_[clerk].wanted == 0 && lock.try_lock() && make_round(clerk)) {
      last_letter = Clock::now();
      continue;
    }
    lock = {};
    const auto quiet = Clock::now() - last_letter;
    if (quiet >= spin_time) {
      std::this_thread::sleep_for(std::min<Clock::duration>(quiet / 32, longest_nap));
    }
  }
}

bool Service::make_round(std::size_t clerk) {
  bool answered = false;
  for (std::size_t slot = clerk; slot < slots_; slot += clerks_.size()) {
    const Letter& letter = mailbox_.letters[slot];
    Desk& desk = desks_[slot];
    if (load_acquire<Scope::system>(&letter.sequence) != desk.answered) {
      answer(slot);
      answered = true;
    } else if (desk.lease && load_acquire<Scope::system>(&letter.copied) == desk.answered) {
      desk.lease.reset();
    }
  }
  return answered;
}

void Service::answer(std::size_t slot) {
  const Letter& letter = mailbox_.letters[slot];
  Reply& reply = mailbox_.replies[slot];
  Desk& desk = desks_[slot];
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the mailbox carries plain words.
  Traffic& traffic = *reinterpret_cast<Traffic*>(letter.traffic);
  std::byte* const staging = mailbox_.staging + slot * frame_stride_;
  std::uint64_t answer = 0;
  const std::shared_ptr<Version> draft = std::move(desk.draft);
  desk.lease.reset();
  const Word error = error_of([&] {
    if (letter.request == Letter::load) {
      Array::Offer offer = traffic.offer(letter.page, letter.extent, staging);
      answer = reinterpret_cast<std::uintptr_t>(offer.address);
      desk.lease = std::move(offer.lease);
    } else if (letter.request == Letter::reserve) {
      desk.draft = traffic.draft(letter.page);
      answer = reinterpret_cast<std::uintptr_t>(desk.draft ? desk.draft->memory() : staging);
    } else if (letter.request != Letter::commit) {
      answer = traffic.ask(letter.request, letter.page, letter.extent, letter.number);
    } else if (draft) {
      traffic.commit(letter.page, draft, letter.number);
    } else {
      traffic.write(letter.page, traffic.span_in(letter.page, letter.extent, staging),
                    letter.number);
    }
  });
  poke<Scope::system>(&reply.error, error);
  poke<Scope::system>(&reply.answer, answer);
  store_release<Scope::system>(&reply.sequence, ++desk.answered);
}

bool Service::quiesce(std::chrono::milliseconds patience, bool idle) {
  for (std::size_t i = 0; i < clerks_.size(); ++i) {
    ++clerks_[i].wanted;
    const std::unique_lock lock(clerks_[i].mutex, std::chrono::system_clock::now() + patience);
    --clerks_[i].wanted;
    if (!lock) return false;
    make_round(i);
    for (std::size_t slot = i; idle && slot < slots_; slot += clerks_.size()) {
      desks_[slot] = {.answered = desks_[slot].answered, .lease = {}, .draft = {}};
    }
  }
  return true;
}

std::size_t Service::leases() {
  std::size_t held = 0;
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    const std::size_t clerk = slot % clerks_.size();
    const std::scoped_lock lock(clerks_[clerk].mutex);
    make_round(clerk);
    held += (desks_[slot].lease ? 1 : 0) + (desks_[slot].draft ? 1 : 0);
  }
  return held;
}

}  // namespace larder::detail
