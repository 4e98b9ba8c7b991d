#include "paged/transport/service.hpp"

#include <algorithm>
#include <memory>
#include <thread>

#include <larder/backend/detail/atomics.hpp>
#include <larder/core/size.hpp>

#include "core/system/system.hpp"
#include "core/system/threads.hpp"
#include "paged/transport/kept_errors.hpp"

namespace larder::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A fault is answered within microseconds while others are coming, and an idle cache costs little.
// A thread spins or sleeps but never yields: on a busy core, each yield forfeits a time slice.
constexpr auto spin_time = 100us;
constexpr auto longest_nap = 1ms;
constexpr auto clock_tick = 10ms;
constexpr std::size_t most_errands = 64;

std::size_t thread_count(std::size_t slots) {
  const std::size_t cores = std::min<std::size_t>(
      cores_for_threads().size(), std::thread::hardware_concurrency() / ranks_on_node());
  return std::min(slots, std::clamp<std::size_t>(cores / 2, 1, 8));
}

Traffic& traffic_of(const PageRequest& request) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the mailbox carries plain words.
  return *reinterpret_cast<Traffic*>(request.traffic);
}

Request sized(Request request, std::size_t slots, std::size_t frame_stride) {
  request.bytes = slots * (frame_stride + sizeof(PageRequest) + sizeof(Reply)) + cache_line;
  return request;
}

}  // namespace

Service::Service(const Request& memory, std::size_t slots, std::size_t frame_stride)
    : slots_(slots),
      frame_stride_(frame_stride),
      memory_(sized(memory, slots, frame_stride), {}),
      kept_(slots),
      errands_(std::min(slots, most_errands)),
      threads_(thread_count(slots)) {
  mailbox_.staging = memory_.address();
  mailbox_.requests = reinterpret_cast<PageRequest*>(mailbox_.staging + slots * frame_stride);
  mailbox_.replies = reinterpret_cast<Reply*>(mailbox_.requests + slots);
  std::uninitialized_value_construct_n(mailbox_.requests, slots);
  std::uninitialized_value_construct_n(mailbox_.replies, slots);
  clock_ =
      std::construct_at(reinterpret_cast<Word*>(mailbox_.replies + slots), host_milliseconds());
  std::construct_at(gate(), 0);
  mailbox_.milliseconds = clock_;
  mailbox_.slot_count = static_cast<Word>(slots);
  try {
    for (std::size_t i = 0; i < threads_.size(); ++i)
      threads_[i].thread = Thread([this, i] { serve(i); });
    timekeeper_ = Thread([this] { keep_time(); });
  } catch (...) {
    stop();
    throw;
  }
}

Service::~Service() { stop(); }

void Service::stop() noexcept {
  is_stopping_ = true;
  for (ServiceThread& each : threads_) each.thread = {};
}

MailboxState Service::mailbox() const { return mailbox_; }

void Service::keep_time() {
  while (!is_stopping_) {
    poke<Scope::system>(clock_, host_milliseconds());
    std::this_thread::sleep_for(clock_tick);
  }
}

void Service::serve(std::size_t thread) {
  for (Clock::time_point last_request = Clock::now() - 1s; !is_stopping_;) {
    std::unique_lock lock(threads_[thread].mutex, std::defer_lock);
    if (threads_[thread].wanted == 0 && lock.try_lock() && make_round(thread)) {
      last_request = Clock::now();
      continue;
    }
    lock = {};
    const auto quiet = Clock::now() - last_request;
    if (quiet >= spin_time) {
      std::this_thread::sleep_for(std::min<Clock::duration>(quiet / 32, longest_nap));
    }
  }
}

bool Service::make_round(std::size_t thread) {
  bool answered = false;
  for (std::size_t slot = thread; slot < slots_; slot += threads_.size()) {
    const PageRequest& request = mailbox_.requests[slot];
    SlotState& kept = kept_[slot];
    if (kept.is_away) continue;
    answered = std::exchange(kept.was_away, false) || answered;
    if (load_acquire<Scope::system>(&request.sequence) != kept.answered) {
      take_up(slot);
      answered = true;
    } else if (kept.lease && load_acquire<Scope::system>(&request.copied) == kept.answered) {
      kept.lease.reset();
    }
  }
  return answered;
}

bool Service::has_errands(std::size_t thread) const {
  for (std::size_t slot = thread; slot < slots_; slot += threads_.size()) {
    if (kept_[slot].was_away) return true;
  }
  return false;
}

void Service::take_up(std::size_t slot) {
  const PageRequest& request = mailbox_.requests[slot];
  SlotState& kept = kept_[slot];
  if (traffic_of(request).is_at_hand(request.kind, request.page)) return answer(slot);
  const auto errand = [this, slot, &kept] {
    answer(slot);
    kept.is_away = false;
  };
  kept.is_away = kept.was_away = true;
  if (!errands_.post(errand)) errand();
}

void Service::answer(std::size_t slot) {
  const PageRequest& request = mailbox_.requests[slot];
  Reply& reply = mailbox_.replies[slot];
  SlotState& kept = kept_[slot];
  Traffic& traffic = traffic_of(request);
  std::byte* const staging = mailbox_.staging + slot * frame_stride_;
  std::uint64_t answer = 0;
  const std::shared_ptr<Version> draft = std::move(kept.draft);
  kept.lease.reset();
  const Word error = error_of([&] {
    if (request.kind == PageRequest::load) {
      Array::Offer offer = traffic.offer(request.page, request.fragment, staging);
      answer = reinterpret_cast<std::uintptr_t>(offer.address);
      kept.lease = std::move(offer.lease);
    } else if (request.kind == PageRequest::reserve) {
      kept.draft = traffic.draft(request.page);
      answer = reinterpret_cast<std::uintptr_t>(kept.draft ? kept.draft->memory() : staging);
    } else if (request.kind != PageRequest::commit) {
      answer = traffic.ask(request.kind, request.page, request.fragment, request.number);
    } else if (draft) {
      traffic.commit(request.page, draft, request.number);
    } else {
      traffic.write(request.page, traffic.span_in(request.page, request.fragment, staging),
                    request.number);
    }
  });
  poke<Scope::system>(&reply.error, error);
  poke<Scope::system>(&reply.answer, answer);
  store_release<Scope::system>(&reply.sequence, ++kept.answered);
}

bool Service::quiesce(std::chrono::milliseconds patience, bool idle) {
  const auto deadline = std::chrono::system_clock::now() + patience;
  for (std::size_t i = 0; i < threads_.size(); ++i) {
    ++threads_[i].wanted;
    const std::unique_lock lock(threads_[i].mutex, deadline);
    --threads_[i].wanted;
    if (!lock) return false;
    for (std::uint64_t polls = 1; make_round(i), has_errands(i); host_pause(++polls)) {
      if (std::chrono::system_clock::now() > deadline) return false;
    }
    for (std::size_t slot = i; idle && slot < slots_; slot += threads_.size()) {
      kept_[slot].lease.reset();
      kept_[slot].draft.reset();
    }
  }
  return true;
}

std::size_t Service::leases() {
  std::size_t held = 0;
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    const std::size_t thread = slot % threads_.size();
    const std::scoped_lock lock(threads_[thread].mutex);
    for (std::uint64_t polls = 1; make_round(thread), has_errands(thread);) host_pause(++polls);
    held += (kept_[slot].lease ? 1 : 0) + (kept_[slot].draft ? 1 : 0);
  }
  return held;
}

}  // namespace larder::detail
