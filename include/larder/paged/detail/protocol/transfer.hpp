#pragma once

#include <larder/paged/detail/protocol/step.hpp>
#include <larder/paged/detail/protocol/wait.hpp>

namespace larder::detail {

/// One movement of bytes between a frame and the store, by a direct call or through the mailbox.
/// `start_` returns the team's share of the work, and after that `finish_` ends it. A slot whose
/// reply never came stays locked until the host has recovered the cache.
class Transfer {
 public:
  /// The gaps of the fragment may be overwritten too.
  LARDER_OUT_OF_LINE Step start_load(ViewState& view, std::uint64_t page, std::byte* frame,
                                     Fragment fragment,
                                     [[maybe_unused]] const std::byte** lent = nullptr) {
    begin(view, page, fragment, 0);
    if (is_direct()) {
      KOKKOS_IF_ON_HOST((note_error(load_directly(view.traffic, page, fragment, frame, lent));))
      return {Step::again};
    }
    if (!take_slot()) return {Step::again};
    post(PageRequest::load);
    if (!await_reply()) return {Step::again};
    const ByteRun run = view.geometry.span(fragment, whole());
    if (answer_ == 0) return {Step::zero, run.size, frame + run.begin};
    return {Step::copy_in, run.size, frame + run.begin, address() + run.begin};
  }

  KOKKOS_FUNCTION Failure finish_load() {
    if (slot_ != nothing) store_release<Scope::system>(&request().copied, slot().sequence);
    return end();
  }

  /// The host leaves out what others have written past the cache since `revision`.
  KOKKOS_FUNCTION Step start_store(ViewState& view, std::uint64_t page, const std::byte* frame,
                                   Fragment fragment, std::uint64_t revision) {
    begin(view, page, fragment, revision);
    if (is_direct()) {
      KOKKOS_IF_ON_HOST(
          (note_error(store_directly(view.traffic, page, fragment, frame, revision));))
      return {Step::again};
    }
    if (!take_slot()) return {Step::again};
    std::byte* to = mailbox().staging + slot_ * view.cache->frame_stride;
    if (fragment == whole()) {
      post(PageRequest::reserve);
      if (!await_reply()) return {Step::again};
      to = address();
    }
    const ByteRun run = view.geometry.span(fragment, whole());
    return {Step::copy_out, run.size, to + run.begin, frame + run.begin};
  }

  /// Tells the host that the team has copied. It goes between `start_store` and `finish_store`.
  KOKKOS_FUNCTION void commit() {
    if (slot_ != nothing && failure_.trouble == Trouble::none) post(PageRequest::commit);
  }

  KOKKOS_FUNCTION Failure finish_store() {
    if (slot_ != nothing && failure_.trouble == Trouble::none) await_reply();
    // An older commit that timed out may yet land on top of this one, so the bytes stay dirty.
    if (failure_.trouble == Trouble::none && load_acquire(&view_->cache->admission.aborted) != 0) {
      failure_.trouble = Trouble::aborted;
    }
    return end();
  }

  /// A request that moves no bytes. It is not progress, or a poll would never time out.
  LARDER_OUT_OF_LINE Failure ask(Word kind, ViewState& view, const Piece& piece,
                                 std::uint64_t number, std::uint64_t& answer) {
    begin(view, piece.page, piece.fragment, number);
    if (is_direct()) {
      KOKKOS_IF_ON_HOST((note_error(ask_directly(view.traffic, kind, page_, fragment_, number));
                         answer_ = number;))
    } else if (take_slot()) {
      post(kind);
      await_reply();
    }
    if (failure_.trouble == Trouble::none) answer = answer_;
    return outcome();
  }

  /// A hint, so it is dropped if every slot is busy, and its reply is left to the next team.
  KOKKOS_FUNCTION void read_ahead(ViewState& view, std::uint64_t page) {
    begin(view, page, {}, 0);
    if (is_direct()) {
      KOKKOS_IF_ON_HOST((ask_directly(view.traffic, PageRequest::read_ahead, page, {}, answer_);))
    } else if (try_slots()) {
      post(PageRequest::read_ahead);
      slot().unanswered = 1;
      release_slot();
    }
  }

 private:
  KOKKOS_FUNCTION MailboxState& mailbox() const { return view_->cache->mailbox; }
  KOKKOS_FUNCTION Slot& slot() const { return mailbox().slots[slot_]; }
  KOKKOS_FUNCTION PageRequest& request() const { return mailbox().requests[slot_]; }
  KOKKOS_FUNCTION const Reply& reply() const { return mailbox().replies[slot_]; }

  KOKKOS_FUNCTION bool is_direct() const {
    KOKKOS_IF_ON_HOST((return !mailbox().serves_host_teams;))
    KOKKOS_IF_ON_DEVICE((return false;))
  }

  KOKKOS_FUNCTION Fragment whole() const { return view_->geometry.whole(page_ & ~private_bit); }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the mailbox carries plain words.
  KOKKOS_FUNCTION std::byte* address() const { return reinterpret_cast<std::byte*>(answer_); }

  KOKKOS_FUNCTION void begin(ViewState& view, std::uint64_t page, Fragment fragment,
                             std::uint64_t number) {
    view_ = &view;
    page_ = page;
    fragment_ = fragment;
    number_ = number;
    failure_ = {};
  }

  KOKKOS_FUNCTION Failure outcome() {
    if (slot_ != nothing) release_slot();
    failure_.view = view_->id;
    failure_.page = page_;
    return failure_;
  }

  KOKKOS_FUNCTION Failure end() {
    count(&view_->cache->admission.transfers, 1);
    return outcome();
  }

  KOKKOS_FUNCTION bool note_error(Word error) {
    if (error != 0) failure_ = {.trouble = Trouble::store, .first = error};
    return error == 0;
  }

  KOKKOS_FUNCTION bool is_answered() const {
    return peek<Scope::system>(&reply().sequence) == slot().sequence &&
           load_acquire<Scope::system>(&reply().sequence) == slot().sequence;
  }

  KOKKOS_FUNCTION void release_slot() {
    store_release(&slot().lock, 0);
    slot_ = nothing;
  }

  LARDER_OUT_OF_LINE bool try_slots() {
    const Word slots = mailbox().slot_count;
    const auto first = static_cast<Word>(page_ % slots);
    LARDER_ROLLED
    for (Word step = 0; step < slots; ++step) {
      slot_ = (first + step) % slots;
      if (peek(&slot().lock) != 0 || !try_swap(&slot().lock, 0, 1)) continue;
      if (slot().unanswered == 0 || is_answered()) {
        slot().unanswered = 0;
        return true;
      }
      release_slot();
    }
    slot_ = nothing;
    return false;
  }

  LARDER_OUT_OF_LINE bool take_slot() {
    for (Wait wait(*view_->cache, Awaited::slot); !try_slots();) {
      if (wait.again()) continue;
      failure_ = wait.failure();
      return false;
    }
    return true;
  }

  KOKKOS_FUNCTION void post(Word kind) {
    poke<Scope::system>(&request().kind, kind);
    poke<Scope::system>(&request().traffic, reinterpret_cast<std::uintptr_t>(view_->traffic));
    poke<Scope::system>(&request().page, page_);
    poke<Scope::system>(&request().fragment.begin, fragment_.begin);
    poke<Scope::system>(&request().fragment.end, fragment_.end);
    poke<Scope::system>(&request().number, number_);
    store_release<Scope::system>(&request().sequence, ++slot().sequence);
  }

  LARDER_OUT_OF_LINE bool await_reply() {
    for (Wait wait(*view_->cache, Awaited::reply); !is_answered();) {
      if (wait.again()) continue;
      failure_ = wait.failure();
      slot_ = nothing;
      return false;
    }
    answer_ = peek<Scope::system>(&reply().answer);
    return note_error(peek<Scope::system>(&reply().error));
  }

  ViewState* view_ = nullptr;
  std::uint64_t page_ = 0;
  std::uint64_t number_ = 0;
  std::uint64_t answer_ = 0;
  Fragment fragment_;
  Word slot_ = nothing;
  Failure failure_;
};

}  // namespace larder::detail
