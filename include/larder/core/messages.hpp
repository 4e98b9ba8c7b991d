#pragma once

#include <functional>
#include <string_view>

namespace larder {

/// Takes one message, without a final newline. It is called from any thread, one call at a time.
using MessageSink = std::function<void(std::string_view)>;

/// Sends Larder's messages and warnings to `sink`, and returns the sink that it replaces.
/// An empty sink stands for the default one, which writes to standard error.
MessageSink set_message_sink(MessageSink sink);

namespace detail {

void say(std::string_view message) noexcept;

/// For damage to memory, which cannot be thrown from a destructor and must not be ignored.
[[noreturn]] void say_and_abort(std::string_view message) noexcept;

/// Says `message` now, and turns a later exit status of 0 into 1.
void say_and_fail_at_exit(std::string_view message) noexcept;

}  // namespace detail
}  // namespace larder
