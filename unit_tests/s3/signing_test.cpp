// The signatures are those of the examples in Amazon S3's API reference, "Signature Calculations
// for the Authorization Header", with its published sample keys.

#include "store/s3/signing.hpp"

#include <gtest/gtest.h>

namespace larder::detail::s3 {
namespace {

std::string sign(Signable request, std::string_view body = "") {
  request.headers["host"] = "examplebucket.s3.amazonaws.com";
  request.headers["x-amz-date"] = amz_date(std::chrono::system_clock::from_time_t(1369353600));
  request.headers["x-amz-content-sha256"] = sha256_in_hex(body);
  return authorization_for(
      request, {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}, "us-east-1");
}

std::string signature_in(const std::string& header) { return header.substr(header.rfind('=') + 1); }

TEST(Signing, MatchesTheExamplesOfAws) {
  EXPECT_EQ(sign({"GET", "/test.txt", {}, {{"range", "bytes=0-9"}}}),
            "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request,"
            "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date,"
            "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  const Fields of_a_put{{"date", "Fri, 24 May 2013 00:00:00 GMT"},
                        {"x-amz-storage-class", "REDUCED_REDUNDANCY"}};
  EXPECT_EQ(signature_in(sign({"PUT", encode_path("/test$file.text"), {}, of_a_put},
                              "Welcome to Amazon S3.")),
            "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
  EXPECT_EQ(signature_in(sign({"GET", "/", {{"lifecycle", ""}}})),
            "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
  EXPECT_EQ(signature_in(sign({"GET", "/", {{"prefix", "J"}, {"max-keys", "2"}}})),
            "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
}

TEST(Signing, EncodesEveryByteReversibly) {
  std::string all;
  for (int code = 0; code < 256; ++code) all += static_cast<char>(code);
  EXPECT_EQ(decode_url(encode_path(all)), all);
  EXPECT_EQ(encode_path("a b/+%\xC3\xA9~"), "a%20b/%2B%25%C3%A9~");
  EXPECT_EQ(encode_query({{"a-b", "/"}, {"a", "=&"}}), "a=%3D%26&a-b=%2F");
}

TEST(Signing, DigestsABodyInParts) {
  const std::array parts{bytes_of("message"), ByteView(), bytes_of(" digest")};
  // RFC 1321's f96b697d...61d0.
  EXPECT_EQ(digest_headers(parts).at("content-md5"), "+WtpfXy3k41SWi8xqvFh0A==");
}

}  // namespace
}  // namespace larder::detail::s3
