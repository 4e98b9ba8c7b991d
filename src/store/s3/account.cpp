#include "store/s3/account.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "core/text.hpp"
#include "store/home/object.hpp"

namespace larder::detail::s3 {
namespace {

/// By their names. A key under another, as `endpoint_url` under `s3`, is `s3.endpoint_url`.
using Sections = std::map<std::string, Fields>;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return std::string(strip(value != nullptr ? value : ""));
}

std::string first_of(std::initializer_list<std::string> choices) {
  const auto* const found = std::ranges::find(choices, false, &std::string::empty);
  return found != choices.end() ? *found : "";
}

std::string shared_file(const char* named_by, const char* usual) {
  std::string path = first_of({variable(named_by), concat("~/.aws/", usual)});
  return path.starts_with("~/") ? variable("HOME") + path.substr(1) : path;
}

// `[profile  work] # note` is "profile work".
std::string section_name(std::string_view line) {
  std::string name;
  for (const std::string_view word : split(line.substr(1, line.find(']') - 1), " \t\"")) {
    if (!word.empty()) name += concat(name.empty() ? "" : " ", word);
  }
  return name;
}

std::string_view bare_value(std::string_view text) {
  for (const char* const comment : {" #", " ;", "\t#", "\t;"})
    text = text.substr(0, text.find(comment));
  return strip(text);
}

Sections read_sections(const std::string& path) {
  Sections sections;
  auto file = path == "/dev/null" ? std::nullopt : File::open_if_present(path);
  if (!file) return sections;
  std::string text(text_of(FileObject(std::move(*file)).read_all()));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos)
    throw StoreError(quote(path) + " is not plain text; save it as UTF-8");
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  Fields* section = nullptr;
  std::string parent;
  std::size_t parent_indent = 0;
  for (std::string raw; std::getline(lines, raw);) {
    const std::string_view line = strip(raw);
    const std::size_t equals = line.find('=');
    if (line.starts_with('[')) {
      section = &sections[section_name(line)];
      parent.clear();
    } else if (section != nullptr && equals != std::string::npos && line[0] != '#' &&
               line[0] != ';') {
      const std::string key = lowercase(strip(line.substr(0, equals)));
      const std::string_view rest = line.substr(equals + 1);
      // A command may hold the marks that begin a comment.
      const std::string_view value = key == "credential_process" ? strip(rest) : bare_value(rest);
      const std::size_t indent = raw.find_first_not_of(" \t");
      const bool is_nested = !parent.empty() && indent > parent_indent;
      (*section)[is_nested ? concat(parent, '.', key) : key] = value;
      if (is_nested) continue;
      parent = value.empty() ? key : "";
      parent_indent = indent;
    }
  }
  return sections;
}

struct Profile {
  std::string name =
      first_of({variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE"), "default"});
  Fields values;
  Fields services;
  bool has_keys_in_keys_file = false;

  Profile() {
    const std::string config_path = shared_file("AWS_CONFIG_FILE", "config");
    const std::string keys_path = shared_file("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    Sections config = read_sections(config_path);
    Sections keys = read_sections(keys_path);
    if (name != "default" && !keys.contains(name) && !config.contains("profile " + name)) {
      throw StoreError(concat("the AWS profile ", quote(name), " is in neither ",
                              quote(config_path), " nor ", quote(keys_path)));
    }
    values = keys[name];
    has_keys_in_keys_file = values.contains("aws_access_key_id");
    values.merge(config["profile " + name]);
    if (name == "default") values.merge(config[name]);
    services = config["services " + values["services"]];
  }
};

void require_word(const std::string& value, const std::string& what) {
  if (is_header_word(value)) return;
  throw StoreError(concat(what, " has a space, or a character that is not printable ASCII"));
}

void refuse_source(Profile& profile, const char* key) {
  if (profile.values[key].empty()) return;
  throw StoreError(
      concat("the AWS profile ", quote(profile.name), " gets its credentials by ", key,
             ", which Larder does not do; name another profile in AWS_PROFILE that has "
             "credential_process = aws configure export-credentials --profile ",
             quote(profile.name)));
}

// In the order of AWS's own tools. Beside a role, keys serve only to assume it: signing with them
// would act as somebody else.
void take_from_profile(Account& account, Profile& profile) {
  refuse_source(profile, "role_arn");
  account.credentials_source = "the AWS profile " + quote(profile.name);
  const std::string& command = profile.values["credential_process"];
  if (!command.empty() && !profile.has_keys_in_keys_file) {
    account.credentials = {};
    account.process = CredentialProcess{profile.name, command};
    account.credentials_source =
        "the output of the credential_process of " + account.credentials_source;
    return;
  }
  account.credentials = {profile.values["aws_access_key_id"],
                         profile.values["aws_secret_access_key"],
                         profile.values["aws_session_token"]};
  if (!account.credentials.key_id.empty()) return;
  for (const char* const key : {"sso_session", "sso_start_url"}) refuse_source(profile, key);
}

void find_credentials(Account& account, Profile& profile) {
  Credentials& found = account.credentials;
  found = {variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
           variable("AWS_SESSION_TOKEN")};
  account.credentials_source = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  if (found.key_id.empty() && found.secret.empty()) take_from_profile(account, profile);
  const std::string subject = "the credentials in " + account.credentials_source;
  if (found.key_id.empty() != found.secret.empty())
    throw StoreError(concat(subject, " lack the ", found.secret.empty() ? "secret" : "key's ID"));
  require_word(found.key_id + found.token, "one of " + subject);
}

void set_endpoint(Account& account, std::string_view url) {
  const std::size_t scheme = url.find("://");
  const std::string protocol = scheme != std::string::npos ? lowercase(url.substr(0, scheme)) : "";
  if ((protocol != "http" && protocol != "https") ||
      url.find_first_of("@?#\\") != std::string::npos ||
      url.find_first_not_of('/', scheme + 3) != scheme + 3) {
    throw StoreError(
        "the S3 endpoint, from AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or the profile, must read "
        "https://HOST[:PORT] or http://HOST[:PORT], with no user or password");
  }
  require_word(std::string(url), "the S3 endpoint");
  url.remove_prefix(scheme + 3);
  while (url.ends_with('/')) url.remove_suffix(1);
  account.uses_tls = protocol == "https";
  account.host = url.substr(0, url.find('/'));
  account.base_path = url.substr(account.host.size());
}

std::size_t read_attempts(const std::string& text) {
  std::size_t attempts = 0;
  if (text.empty()) return 0;
  if (*std::from_chars(text.data(), text.data() + text.size(), attempts).ptr == '\0' &&
      attempts > 0)
    return attempts;
  throw StoreError(concat("AWS_MAX_ATTEMPTS, or the profile's max_attempts, is ", quote(text),
                          ": it accepts a positive whole number"));
}

}  // namespace

Account Account::from_environment() {
  Profile profile;
  Account account;
  find_credentials(account, profile);
  account.region = first_of({variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"),
                             profile.values["region"], "us-east-1"});
  if (lowercase(account.region).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") !=
      std::string::npos) {
    throw StoreError(concat("the AWS region ", quote(account.region), " is not a region's name"));
  }
  const std::string endpoint =
      first_of({variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"),
                profile.services["s3.endpoint_url"], profile.values["endpoint_url"],
                profile.values["s3.endpoint_url"]});
  const std::string ignores = first_of({variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"),
                                        profile.values["ignore_configured_endpoint_urls"]});
  if (!endpoint.empty() && lowercase(ignores) != "true") set_endpoint(account, endpoint);
  const std::string style = lowercase(profile.values["s3.addressing_style"]);
  if (style == "path" || style == "virtual") account.has_bucket_in_host = style == "virtual";
  account.ca_bundle = first_of({variable("AWS_CA_BUNDLE"), profile.values["ca_bundle"]});
  account.most_attempts =
      read_attempts(first_of({variable("AWS_MAX_ATTEMPTS"), profile.values["max_attempts"]}));
  return account;
}

}  // namespace larder::detail::s3
