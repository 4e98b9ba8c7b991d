#include "store/s3/signing.hpp"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>
#include <optional>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail::s3 {
namespace {

using Digest = std::array<unsigned char, EVP_MAX_MD_SIZE>;

std::string as_text(const Digest& digest, unsigned size) {
  return {reinterpret_cast<const char*>(digest.data()), size};
}

std::optional<std::string> digest_of(const EVP_MD* kind, std::span<const ByteView> parts) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  bool sound = context && EVP_DigestInit_ex(context.get(), kind, nullptr) == 1;
  for (const ByteView part : parts)
    sound = sound && EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1;
  Digest digest{};
  unsigned size = 0;
  if (sound && EVP_DigestFinal_ex(context.get(), digest.data(), &size) == 1)
    return as_text(digest, size);
  ERR_clear_error();  // Or this thread's next TLS call would take the error for its own.
  return std::nullopt;
}

std::string sha256_of(std::span<const ByteView> parts) {
  if (auto digest = digest_of(EVP_sha256(), parts)) return std::move(*digest);
  throw StoreError("OpenSSL refuses SHA-256, which S3 needs");
}

std::string in_base64(std::string_view digest) {
  Digest text{};
  const int size =
      EVP_EncodeBlock(text.data(), reinterpret_cast<const unsigned char*>(digest.data()),
                      static_cast<int>(digest.size()));
  return as_text(text, static_cast<unsigned>(size));
}

std::string hmac(std::string_view key, std::string_view text) {
  Digest digest{};
  unsigned size = 0;
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           &size) == nullptr) {
    throw StoreError("OpenSSL refuses the HMAC that signs a request to S3");
  }
  return as_text(digest, size);
}

std::string in_hex(std::string_view bytes, std::string_view digits = "0123456789abcdef") {
  std::string text;
  for (const unsigned char each : bytes) text += {digits[each / 16], digits[each % 16]};
  return text;
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char each : text) {
    const bool is_plain = (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') ||
                          (each >= '0' && each <= '9') || kept.find(each) != std::string::npos;
    encoded += is_plain ? std::string(1, each) : '%' + in_hex({&each, 1}, "0123456789ABCDEF");
  }
  return encoded;
}

}  // namespace

bool is_header_word(std::string_view text) {
  return std::ranges::all_of(text, [](char each) { return each > ' ' && each < 127; });
}

std::string encode_path(std::string_view path) { return percent_encode(path, "-._~/"); }

std::string encode_query(const Fields& query) {
  Fields encoded;
  for (const auto& [name, value] : query)
    encoded[percent_encode(name, "-._~")] = percent_encode(value, "-._~");
  std::string text;
  for (const auto& [name, value] : encoded) text += (text.empty() ? "" : "&") + name + '=' + value;
  return text;
}

std::string decode_url(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char code = 0;
    const char* const digits = text.data() + at + 1;
    const bool coded = text[at] == '%' && at + 2 < text.size() &&
                       std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    plain += coded ? static_cast<char>(code) : text[at] == '+' ? ' ' : text[at];
    at += coded ? 2 : 0;
  }
  return plain;
}

std::string sha256_in_hex(std::string_view text) {
  const ByteView bytes = bytes_of(text);
  return in_hex(sha256_of({&bytes, 1}));
}

// Every service checks an MD5. It is signed, so a second pass over the body is spared. A system in
// FIPS mode has no MD5, and a bucket with object locks then asks for a checksum in its place.
Fields digest_headers(std::span<const ByteView> body) {
  if (body.empty()) return {{"x-amz-content-sha256", sha256_in_hex("")}};
  if (const auto md5 = digest_of(EVP_md5(), body))
    return {{"content-md5", in_base64(*md5)}, {"x-amz-content-sha256", "UNSIGNED-PAYLOAD"}};
  const std::string sha256 = sha256_of(body);
  return {{"x-amz-checksum-sha256", in_base64(sha256)}, {"x-amz-content-sha256", in_hex(sha256)}};
}

std::string amz_date(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", &parts)};
}

std::string authorization_for(const Signable& request, const Credentials& credentials,
                              const std::string& region) {
  std::string lines;
  std::string names;
  for (const auto& [name, value] : request.headers) {
    lines += name + ':' + std::string(strip(value)) + '\n';
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string canonical = request.method + '\n' + request.path + '\n' +
                                encode_query(request.query) + '\n' + lines + '\n' + names + '\n' +
                                request.headers.at("x-amz-content-sha256");
  const std::string& date = request.headers.at("x-amz-date");
  const std::string scope = date.substr(0, 8) + '/' + region + "/s3/aws4_request";
  std::string key = "AWS4" + credentials.secret;
  for (const std::string_view step : split(scope, "/")) key = hmac(key, step);
  const std::string signature =
      hmac(key, "AWS4-HMAC-SHA256\n" + date + '\n' + scope + '\n' + sha256_in_hex(canonical));
  return "AWS4-HMAC-SHA256 Credential=" + credentials.key_id + '/' + scope +
         ",SignedHeaders=" + names + ",Signature=" + in_hex(signature);
}

}  // namespace larder::detail::s3
