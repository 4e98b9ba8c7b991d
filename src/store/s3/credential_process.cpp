#include "store/s3/credential_process.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <system_error>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/immortal.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"

namespace larder::detail::s3 {
namespace {

constexpr std::time_t never = std::numeric_limits<std::time_t>::max();

struct Issued {
  Credentials credentials{};
  std::time_t expiry = 0;
  std::time_t renewal = 0;
};

struct AllIssued {
  std::mutex mutex;  ///< Held while a command runs, so that threads which miss together run one.
  std::map<std::pair<std::string, std::string>, Issued> by_process;
};

// Its standard error stays the program's, where it can ask for a login or say what went wrong.
std::string output_of(const std::string& command) {
  std::FILE* const pipe = ::popen(command.c_str(), "re");
  if (pipe == nullptr) throw StoreError("cannot start: " + std::generic_category().message(errno));
  std::string output(MiB, '\0');
  std::size_t size = 0;
  // A profiler's signals interrupt the read.
  do {
    std::clearerr(pipe);
    size += std::fread(output.data() + size, 1, output.size() - size, pipe);
  } while (std::ferror(pipe) != 0 && errno == EINTR);
  output.resize(size);
  // A program that ignores SIGCHLD gets no status, and then the output decides.
  const int status = ::pclose(pipe);
  if (status == 0 || status == -1) return output;
  throw StoreError(WIFEXITED(status) ? concat("exited with status ", WEXITSTATUS(status))
                                     : concat("was ended by signal ", WTERMSIG(status)));
}

Issued issued_in(const std::string& output) {
  if (integer_member(output, "Version") != 1)
    throw StoreError("did not print one JSON object with \"Version\": 1");
  const auto required = [&](const std::string& key) {
    std::string value = string_member(output, key).value_or("");
    if (value.empty()) throw StoreError("printed no " + key);
    return value;
  };
  Issued issued{{required("AccessKeyId"), required("SecretAccessKey"),
                 string_member(output, "SessionToken").value_or("")},
                never};
  if (!is_header_word(issued.credentials.key_id + issued.credentials.token))
    throw StoreError("printed a key or a token with a space, or that is not printable ASCII");
  if (const std::string text = string_member(output, "Expiration").value_or(""); !text.empty()) {
    const auto expiry = read_timestamp(text);
    if (!expiry) throw StoreError("printed an Expiration that is not like 2031-05-01T12:00:00Z");
    issued.expiry = *expiry;
  }
  return issued;
}

}  // namespace

std::optional<std::time_t> read_timestamp(std::string text) {
  std::ranges::replace(text, 'T', ' ');
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%d %H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  if (*rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
  if (*rest != '\0') rest = ::strptime(rest, "%z", &parts);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const long ahead_of_utc = parts.tm_gmtoff;
  return ::timegm(&parts) - ahead_of_utc;
}

// A command may hand out what it has cached, so one whose credentials are near their end is asked
// again at half of what is left, and not for every request.
std::time_t renewal_time(std::time_t now, std::time_t expiry) {
  constexpr std::time_t margin = 600;
  return expiry - std::clamp<std::time_t>((expiry - now) / 2, 0, margin);
}

Credentials CredentialProcess::credentials(const Credentials& refused) const {
  auto& all = immortal<AllIssued>();
  const std::scoped_lock lock(all.mutex);
  Issued& issued = all.by_process[{profile, command}];
  const bool is_refused = issued.credentials == refused;
  if (!is_refused && std::time(nullptr) < issued.renewal) return issued.credentials;
  try {
    issued = issued_in(output_of(command));
  } catch (const StoreError& error) {
    // Until they expire, the old ones outlast a failure of whatever issues them.
    if (is_refused || std::time(nullptr) >= issued.expiry) {
      throw StoreError(
          concat("the credential_process of the AWS profile ", quote(profile), ' ', error.what()));
    }
  }
  issued.renewal = renewal_time(std::time(nullptr), issued.expiry);
  return issued.credentials;
}

}  // namespace larder::detail::s3
