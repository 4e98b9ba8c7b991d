#include "c/status.hpp"

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::c {
namespace {

thread_local const char* last_error = "";

// Its message can be freed before a call from another destructor, as the thread ends.
struct Message {
  ~Message() { last_error = ""; }
  std::string text;
};

int failure(int status, const char* text) noexcept {
  thread_local Message message;
  try {
    last_error = message.text.assign(text).c_str();
  } catch (const std::bad_alloc&) {
    last_error = "there is no memory left, even for the message of a failure";
  }
  return status;
}

}  // namespace

int status_of_exception() noexcept {
  try {
    throw;
  } catch (const UsageError& error) {
    return failure(LARDER_USAGE_ERROR, error.what());
  } catch (const std::bad_alloc& error) {
    return failure(LARDER_OUT_OF_MEMORY, error.what());
  } catch (const FormatError& error) {
    return failure(LARDER_FORMAT_ERROR, error.what());
  } catch (const StoreError& error) {
    return failure(LARDER_STORE_ERROR, error.what());
  } catch (const PagingError& error) {
    return failure(LARDER_PAGING_ERROR, error.what());
  } catch (const std::exception& error) {
    return failure(LARDER_OTHER_ERROR, error.what());
  } catch (...) {
    return failure(LARDER_OTHER_ERROR, "an exception that is no std::exception");
  }
}

void refuse_null(const char* argument) {
  throw UsageError(detail::concat("the argument '", argument, "' is null"));
}

void refuse_code(const char* what, int code, const char* choices) {
  throw UsageError(detail::concat(code, " is not ", what, "; give ", choices));
}

}  // namespace larder::c

const char* larder_last_error() { return larder::c::last_error; }
