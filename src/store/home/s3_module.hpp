#pragma once

#include <string>
#include <string_view>

#include "store/home/home.hpp"

// The way into the `s3` home. That is a module of its own, so that a program that names no bucket
// never loads libcurl.
namespace larder::detail {

/// `s3://bucket/key`. The key has no slash at either end, and may be empty.
struct S3Address {
  std::string bucket;
  std::string key;

  /// Throws a `UsageError` that never repeats a password.
  static S3Address parse(std::string_view url);
  std::string url() const { return "s3://" + bucket + (key.empty() ? "" : "/" + key); }
};

bool is_s3_url(std::string_view text);
/// Throws `UsageError` if any address in the text has a user or a password in it.
void refuse_passwords(std::string_view text);

/// A store must be able to list its bucket. Files can be read without.
enum class Listing : std::uint8_t { required, optional };

/// Throws a `StoreError` that names a missing bucket, wrong credentials or a silent endpoint.
std::shared_ptr<Home> make_s3_home(const S3Address& address, Listing listing);

struct S3Module {
  std::shared_ptr<Home> (*open)(const S3Address& address, Listing listing);
};
inline constexpr const char* s3_module_symbol = "larder_s3_module";

}  // namespace larder::detail
