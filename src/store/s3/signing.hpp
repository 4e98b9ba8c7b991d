#pragma once

#include <chrono>
#include <map>
#include <string>

#include "core/bytes.hpp"

// AWS Signature Version 4. libcurl can sign too, but Debian 12's sorts headers and queries wrongly.
namespace larder::detail::s3 {

/// Headers, by their names in lower case, or the parameters of a query.
using Fields = std::map<std::string, std::string>;

struct Credentials {
  std::string key_id;  ///< Empty for none, and then nothing is signed.
  std::string secret;
  std::string token{};

  bool operator==(const Credentials&) const = default;
};

/// Whether it can go into a header, where a line break would begin another.
bool is_header_word(std::string_view text);

struct Signable {
  std::string method;
  std::string path;  ///< Encoded already.
  Fields query{};
  /// All are signed. They include `host`, `x-amz-date` and `x-amz-content-sha256`.
  Fields headers{};
};

/// The value of the `authorization` header.
std::string authorization_for(const Signable& request, const Credentials& credentials,
                              const std::string& region);

std::string amz_date(std::chrono::system_clock::time_point time);
std::string encode_path(std::string_view path);
/// Sorted and encoded, as it is both signed and sent.
std::string encode_query(const Fields& query);
/// Undoes either, and takes `+` for a space.
std::string decode_url(std::string_view text);

std::string sha256_in_hex(std::string_view text);

/// The headers by which the service validates a body, `x-amz-content-sha256` among them.
Fields digest_headers(std::span<const ByteView> body);

}  // namespace larder::detail::s3
