#pragma once

#include <cstddef>
#include <optional>

#include "store/s3/credential_process.hpp"
#include "store/s3/signing.hpp"

namespace larder::detail::s3 {

/// What the `AWS_*` variables and the shared profile files say. Nothing else is ever asked.
struct Account {
  Credentials credentials;
  std::optional<CredentialProcess> process;  ///< Where the credentials come from, if it is set.
  std::string credentials_source;            ///< For messages.
  std::string region;

  /// Of a custom endpoint. Without a host, it is AWS's own for the region.
  bool uses_tls = true;
  std::string host;
  std::string base_path;

  std::optional<bool> has_bucket_in_host;
  std::string ca_bundle;
  std::size_t most_attempts = 0;  ///< Zero leaves it to the timeout.

  /// Throws a `StoreError` that names the variable or the profile at fault, and no secret.
  static Account from_environment();
};

}  // namespace larder::detail::s3
