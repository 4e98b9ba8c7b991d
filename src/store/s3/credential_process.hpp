#pragma once

#include <ctime>
#include <optional>

#include "store/s3/signing.hpp"

namespace larder::detail::s3 {

/// The command that a profile names in `credential_process`. What it prints is shared by all the
/// stores of this process. Thread-safe.
struct CredentialProcess {
  std::string profile;
  std::string command;

  /// Runs it if it has not run, if its credentials near their expiry, or if they are `refused`.
  /// Throws a `StoreError` that holds nothing of its output.
  Credentials credentials(const Credentials& refused = {}) const;
};

/// Reads a time such as `2031-05-01T12:00:00.5+02:00`. Without a zone it is UTC.
std::optional<std::time_t> read_timestamp(std::string text);

/// When to ask again for credentials that last until `expiry`.
std::time_t renewal_time(std::time_t now, std::time_t expiry);

}  // namespace larder::detail::s3
