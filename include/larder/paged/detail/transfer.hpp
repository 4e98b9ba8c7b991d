#pragma once

#include <larder/paged/detail/step.hpp>
#include <larder/paged/detail/wait.hpp>

namespace larder::detail {

/// One movement of bytes between a frame and the store, by a direct call or through the mailbox.
/// `start_` returns the team's share of the work, and after that `finish_` ends it. A slot whose
/// reply never came stays locked until the host has recovered the cache.
class Transfer {
 public:
  KOKKOS_FUNCTION Step start_load(ViewState& view, std::uint64_t page, std::byte* frame) {
    begin(view, page);
    if (is_direct()) {
      KOKKOS_IF_ON_HOST((note_error(load_directly(view.traffic, page, frame));))
      return {Step::again};
    }
    if (!take_slot()) return {Step::again};
    post(Letter::load);
    if (!await_reply()) return {Step::again};
    return {address_ != nullptr ? Step::copy_in : Step::zero, view.geometry.page_bytes(page), frame,
            address_};
  }

  KOKKOS_FUNCTION Failure finish_load() {
    if (slot_ != nothing) store_release<Scope::system>(&letter().copied, slot().sequence);
    return end();
  }

  KOKKOS_FUNCTION Step start_store(ViewState& view, std::uint64_t page, const std::byte* frame,
                                   Extent extent) {
    begin(view, page);
    extent_ = extent;
    if (is_direct()) {
      KOKKOS_IF_ON_HOST((note_error(store_directly(view.traffic, page, frame, extent));))
      return {Step::again};
    }
    if (!take_slot()) return {Step::again};
    address_ = mailbox().staging + slot_ * view.cache->frame_stride;
    if (extent.size() == view.geometry.page_bytes(page)) {
      post(Letter::reserve);
      if (!await_reply()) return {Step::again};
    }
    return {Step::copy_out, extent.size(), address_ + extent.begin, frame + extent.begin};
  }

  /// Tells the host that the team has copied. It goes between `start_store` and `finish_store`.
  KOKKOS_FUNCTION void commit() {
    if (slot_ != nothing && failure_.trouble == Trouble::none) post(Letter::commit);
  }

  KOKKOS_FUNCTION Failure finish_store() {
    if (slot_ != nothing && failure_.trouble == Trouble::none) await_reply();
    // An older commit that timed out may yet land on top of this one, so the bytes stay dirty.
    if (failure_.trouble == Trouble::none && load_acquire(&view_->cache->admission.aborted) != 0) {
      failure_.trouble = Trouble::aborted;
    }
    return end();
  }

  /// A hint, so it is dropped if every slot is busy, and its reply is left to the next team.
  KOKKOS_FUNCTION void read_ahead(ViewState& view, std::uint64_t page) {
    begin(view, page);
    if (is_direct()) {
      KOKKOS_IF_ON_HOST((read_ahead_directly(view.traffic, page);))
    } else if (try_slots()) {
      post(Letter::read_ahead);
      slot().unanswered = 1;
      release_slot();
    }
  }

 private:
  KOKKOS_FUNCTION MailboxState& mailbox() const { return view_->cache->mailbox; }
  KOKKOS_FUNCTION Slot& slot() const { return mailbox().slots[slot_]; }
  KOKKOS_FUNCTION Letter& letter() const { return mailbox().letters[slot_]; }
  KOKKOS_FUNCTION const Reply& reply() const { return mailbox().replies[slot_]; }

  KOKKOS_FUNCTION bool is_direct() const {
    KOKKOS_IF_ON_HOST((return !mailbox().serves_host_teams;))
    KOKKOS_IF_ON_DEVICE((return false;))
  }

  KOKKOS_FUNCTION void begin(ViewState& view, std::uint64_t page) {
    view_ = &view;
    page_ = page;
    failure_ = {};
  }

  KOKKOS_FUNCTION Failure end() {
    if (slot_ != nothing) release_slot();
    count(&view_->cache->admission.transfers, 1);
    failure_.view = view_->id;
    failure_.page = page_;
    return failure_;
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

  KOKKOS_FUNCTION bool try_slots() {
    const Word slots = mailbox().slot_count;
    const auto first = static_cast<Word>(page_ % slots);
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

  KOKKOS_FUNCTION bool take_slot() {
    for (Wait wait(*view_->cache, Awaited::slot); !try_slots();) {
      if (wait.again()) continue;
      failure_ = wait.failure();
      return false;
    }
    return true;
  }

  KOKKOS_FUNCTION void post(Word request) {
    poke<Scope::system>(&letter().request, request);
    poke<Scope::system>(&letter().traffic, reinterpret_cast<std::uintptr_t>(view_->traffic));
    poke<Scope::system>(&letter().page, page_);
    poke<Scope::system>(&letter().begin, extent_.begin);
    poke<Scope::system>(&letter().end, extent_.end);
    store_release<Scope::system>(&letter().sequence, ++slot().sequence);
  }

  KOKKOS_FUNCTION bool await_reply() {
    for (Wait wait(*view_->cache, Awaited::reply); !is_answered();) {
      if (wait.again()) continue;
      failure_ = wait.failure();
      slot_ = nothing;
      return false;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the mailbox carries plain words.
    address_ = reinterpret_cast<std::byte*>(peek<Scope::system>(&reply().address));
    return note_error(peek<Scope::system>(&reply().error));
  }

  ViewState* view_ = nullptr;
  std::uint64_t page_ = 0;
  std::byte* address_ = nullptr;
  Extent extent_;
  Word slot_ = nothing;
  Failure failure_;
};

}  // namespace larder::detail
