#include "core/ranks.hpp"

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

template <class Kind>
bool is_a(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

char letter_of(const std::exception& error) {
  if (is_a<std::bad_alloc>(error)) return 'm';
  if (is_a<UsageError>(error)) return 'u';
  if (is_a<FormatError>(error)) return 'f';
  if (is_a<StoreError>(error)) return 's';
  return is_a<PagingError>(error) ? 'p' : 'e';
}

[[noreturn]] void throw_by_letter(char letter, const std::string& message) {
  if (letter == 'm') throw OutOfMemory(message);
  if (letter == 'u') throw UsageError(message);
  if (letter == 'f') throw FormatError(message);
  if (letter == 's') throw StoreError(message);
  if (letter == 'p') throw PagingError(message);
  throw Error(message);
}

}  // namespace

void Ranks::together(std::string_view purpose, const std::function<void()>& action) {
  if (size() == 1) return action();
  std::string failure;
  try {
    action();
  } catch (const std::exception& error) {
    failure = concat(letter_of(error), error.what());
  }
  const std::uint64_t first = least(purpose, failure.empty() ? size() : rank());
  if (first == size()) return;
  failure = broadcast(purpose, failure, first);
  throw_by_letter(failure[0], concat(purpose, " failed on rank ", first, ": ", failure.substr(1)));
}

void Ranks::require_same(std::string_view purpose, const std::string& description) {
  const std::string first = broadcast(purpose, description, 0);
  together(purpose, [&] {
    if (description != first)
      throw UsageError(concat("it has ", description, ", but rank 0 has ", first));
  });
}

}  // namespace larder::detail
