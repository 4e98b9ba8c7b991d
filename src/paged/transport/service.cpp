#include "paged/transport/service.hpp"

#include <algorithm>
#include <memory>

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

std::size_t thread_count(std::size_t slots) {
  const std::size_t cores = std::thread::hardware_concurrency() / ranks_on_node();
  return std::min(slots, std::clamp<std::size_t>(cores / 2, 1, 8));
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
      threads_(thread_count(slots)) {
  mailbox_.staging = memory_.address();
  mailbox_.requests = reinterpret_cast<PageRequest*>(mailbox_.staging + slots * frame_stride);
  mailbox_.replies = reinterpret_cast<Reply*>(mailbox_.requests + slots);
  std::uninitialized_value_construct_n(mailbox_.requests, slots);
  std::uninitialized_value_construct_n(mailbox_.replies, slots);
  clock_ =
      std::construct_at(reinterpret_cast<Word*>(mailbox_.replies + slots), host_milliseconds());
  mailbox_.milliseconds = clock_;
  mailbox_.slot_count = static_cast<Word>(slots);
  for (std::size_t i = 0; i < threads_.size(); ++i) {
    threads_[i].thread = std::jthread([this, i](const std::stop_token& stop) { serve(stop, i); });
  }
  timekeeper_ = std::jthread([this](const std::stop_token& stop) { keep_time(stop); });
}

Service::~Service() {
  timekeeper_.request_stop();
  for (ServiceThread& each : threads_) each.thread.request_stop();
  for (ServiceThread& each : threads_) each.thread.join();
}

MailboxState Service::mailbox() const { return mailbox_; }

void Service::keep_time(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    poke<Scope::system>(clock_, host_milliseconds());
    std::this_thread::sleep_for(clock_tick);
  }
}

void Service::serve(const std::stop_token& stop, std::size_t thread) {
  for (Clock::time_point last_request = Clock::now() - 1s; !stop.stop_requested();) {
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
    if (load_acquire<Scope::system>(&request.sequence) != kept.answered) {
      answer(slot);
      answered = true;
    } else if (kept.lease && load_acquire<Scope::system>(&request.copied) == kept.answered) {
      kept.lease.reset();
    }
  }
  return answered;
}

void Service::answer(std::size_t slot) {
  const PageRequest& request = mailbox_.requests[slot];
  Reply& reply = mailbox_.replies[slot];
  SlotState& kept = kept_[slot];
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the mailbox carries plain words.
  Traffic& traffic = *reinterpret_cast<Traffic*>(request.traffic);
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
  for (std::size_t i = 0; i < threads_.size(); ++i) {
    ++threads_[i].wanted;
    const std::unique_lock lock(threads_[i].mutex, std::chrono::system_clock::now() + patience);
    --threads_[i].wanted;
    if (!lock) return false;
    make_round(i);
    for (std::size_t slot = i; idle && slot < slots_; slot += threads_.size()) {
      kept_[slot] = {.answered = kept_[slot].answered, .lease = {}, .draft = {}};
    }
  }
  return true;
}

std::size_t Service::leases() {
  std::size_t held = 0;
  for (std::size_t slot = 0; slot < slots_; ++slot) {
    const std::size_t thread = slot % threads_.size();
    const std::scoped_lock lock(threads_[thread].mutex);
    make_round(thread);
    held += (kept_[slot].lease ? 1 : 0) + (kept_[slot].draft ? 1 : 0);
  }
  return held;
}

}  // namespace larder::detail
