#include "store/home/s3_module.hpp"

#include <algorithm>
#include <cctype>

#include "core/system/system.hpp"
#include "core/text.hpp"

namespace larder::detail {

// Python's paths and the shell's completion drop the second slash.
bool is_s3_url(std::string_view text) { return lowercase(text.substr(0, 4)) == "s3:/"; }

void refuse_passwords(std::string_view text) {
  const std::string lower = lowercase(text);
  for (std::size_t at = 0; (at = lower.find("s3:", at)) != std::string::npos;) {
    const std::string_view before = strip(std::string_view(lower).substr(0, at));
    at = std::min(lower.find_first_not_of('/', at + 3), lower.size());
    if (!(before.empty() || before.ends_with(',')) ||
        lower.find_first_of(":@", at) >= lower.find_first_of("/,", at))
      continue;
    throw UsageError(
        "an s3:// address names a bucket, with no user, password or port; set AWS_ACCESS_KEY_ID, "
        "AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL instead");
  }
}

S3Address S3Address::parse(std::string_view url) {
  refuse_passwords(url);
  std::string_view rest = url.substr(std::min(url.find_first_not_of('/', 3), url.size()));
  while (rest.ends_with('/')) rest.remove_suffix(1);
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  S3Address address{std::string(rest.substr(0, slash)),
                    std::string(rest.substr(std::min(slash + 1, rest.size())))};
  const auto is_plain = [](unsigned char each) {
    return each < 128 && (std::isalnum(each) != 0 || each == '.' || each == '-' || each == '_');
  };
  if (address.bucket.empty() || address.bucket[0] == '.' ||
      !std::ranges::all_of(address.bucket, is_plain)) {
    throw UsageError(
        "write s3://BUCKET/PREFIX, where the bucket's name has letters, digits, dots and hyphens");
  }
  return address;
}

std::shared_ptr<Home> make_s3_home([[maybe_unused]] const S3Address& address,
                                   [[maybe_unused]] Listing listing) {
#ifdef LARDER_S3_MODULE
  static const auto* const module =
      static_cast<const S3Module*>(load_module(LARDER_S3_MODULE, s3_module_symbol));
  return module->open(address, listing);
#else
  throw StoreError(concat("cannot open ", quote(address.url()),
                          ": this Larder was built without S3, which needs libcurl, OpenSSL and "
                          "Expat"));
#endif
}

}  // namespace larder::detail
