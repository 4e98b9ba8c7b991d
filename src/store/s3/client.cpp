#include "store/s3/client.hpp"

#include <cmath>
#include <random>
#include <thread>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>
#include <larder/core/settings.hpp>

#include "core/text.hpp"

namespace larder::detail::s3 {
namespace {

constexpr std::size_t fewest_attempts = 3;
constexpr std::size_t attempts_to_reach = 6;
constexpr std::size_t most_renewals = 3;

bool is_among(const std::string& code, std::initializer_list<std::string_view> codes) {
  return std::ranges::count(codes, code) != 0;
}

bool is_throttled(const Answer& answer) {
  return answer.status == 429 || answer.code.starts_with("SlowDown");
}

// Services differ in what they say of credentials that have run out.
bool may_have_expired(const Answer& answer) {
  return is_among(answer.code,
                  {"ExpiredToken", "TokenRefreshRequired", "InvalidToken", "InvalidAccessKeyId"});
}

// 409 is what AWS says to one of two conditional writes that race. An error in a 200 is a copy
// that failed after its headers were sent.
bool may_pass(const Answer& answer) {
  const long status = answer.status;
  return answer.failure != HttpReply::Failure::none || (status >= 500 && status != 501) ||
         status == 408 || status == 409 || is_throttled(answer) ||
         (status == 200 && !answer.code.empty()) ||
         is_among(answer.code,
                  {"RequestTimeout", "BadDigest", "IncompleteBody", "XAmzContentSHA256Mismatch"});
}

std::string describe(const Answer& answer) {
  if (answer.failure != HttpReply::Failure::none) return answer.cause;
  const std::string message = answer.xml.first("Error/Message");
  return concat("HTTP ", answer.status, answer.code.empty() ? "" : " ", answer.code,
                message.empty() ? "" : " (" + message + ')');
}

// Servers and proxies tidy such paths, and would reach another key.
void require_plain_key(const std::string& key) {
  const std::string path = '/' + key + '/';
  for (const char* const part : {"/./", "/../", "//"}) {
    if (key.empty() || path.find(part) == std::string::npos) continue;
    throw UsageError(concat("the S3 key ", quote(key), " has a part that is empty, '.' or '..'"));
  }
}

}  // namespace

bool Backoff::wait(const Connections* connections) {
  const Seconds left = patience_ - waited();
  if (left.count() <= 0 && attempts_ >= fewest_attempts) return false;
  thread_local std::minstd_rand random(std::random_device{}());
  const double bound =
      std::min(0.01 * std::exp2(static_cast<double>(attempts_++)), longest_nap_.count());
  const double nap = std::uniform_real_distribution(bound / 4, bound)(random);
  constexpr Seconds slice(0.1);
  for (Seconds rest(std::clamp(left.count(), 0.0, nap)); rest.count() > 0; rest -= slice) {
    if (connections != nullptr && connections->is_closed()) return false;
    std::this_thread::sleep_for(std::min(rest, slice));
  }
  return true;
}

// It gives up before a team that waits for it does, so that the error names the cause. Throttling
// is the exception: it lasts until the service has scaled, and other requests get through
// meanwhile.
Client::Client(std::string bucket)
    : bucket_(std::move(bucket)),
      patience_(0.7 * settings().paging_timeout),
      throttled_patience_(10 * settings().paging_timeout),
      connections_(account_.ca_bundle, patience_ / 4) {}

// A dot in the name would not match AWS's certificate.
bool Client::has_bucket_in_host() const {
  return account_.has_bucket_in_host.value_or(account_.host.empty() &&
                                              bucket_.find_first_of("._") == std::string::npos &&
                                              bucket_ == lowercase(bucket_));
}

std::string Client::host() const {
  const std::string& region = account_.region;
  const std::string own =
      concat("s3.", region, ".amazonaws.com", region.starts_with("cn-") ? ".cn" : "");
  return (has_bucket_in_host() ? bucket_ + '.' : "") +
         (account_.host.empty() ? own : account_.host);
}

std::string Client::path_of(const std::string& key) const {
  if (has_bucket_in_host()) return account_.base_path + '/' + encode_path(key);
  return account_.base_path + '/' + bucket_ + (key.empty() ? "" : '/' + encode_path(key));
}

Credentials Client::credentials() const {
  const std::scoped_lock lock(credentials_mutex_);
  return account_.credentials;
}

Credentials Client::current_credentials() {
  if (!account_.process) return credentials();
  Credentials fresh = account_.process->credentials();
  const std::scoped_lock lock(credentials_mutex_);
  account_.credentials = fresh;
  return fresh;
}

// Temporary credentials are shorter than a run, and something else may have rewritten their file.
bool Client::renew_credentials(const Credentials& refused) {
  if (account_.process) return account_.process->credentials(refused) != refused;
  const Account reread = Account::from_environment();
  const Credentials fresh =
      reread.process ? reread.process->credentials(refused) : reread.credentials;
  const std::scoped_lock lock(credentials_mutex_);
  account_.credentials = fresh;
  return fresh != refused;
}

// A kernel's own timeout may come first, and would not name this cause.
bool Client::wait_out_throttling(Backoff& backoff) {
  if (backoff.waited() > patience_ / 2 && !has_told_of_throttling_.exchange(true)) {
    say(concat(origin(), " asks to slow down; each request is tried for up to ",
               throttled_patience_.count(),
               " s. Lower LARDER_S3_CONNECTIONS, or use larger pages"));
  }
  return backoff.wait(&connections_);
}

bool Client::move_to_region(const Answer& answer) {
  const auto named = answer.headers.find("x-amz-bucket-region");
  const std::string region =
      named != answer.headers.end() ? named->second : answer.xml.first("Error/Region");
  if (region.empty() || region == account_.region ||
      region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    return false;
  }
  account_.region = region;
  return true;
}

Answer Client::attempt(const Call& call, Fields headers, const Credentials& signer) {
  Signable request{call.method, path_of(call.key), call.query, std::move(headers)};
  request.headers["host"] = host();
  request.headers["x-amz-date"] = amz_date(std::chrono::system_clock::now());
  if (!signer.token.empty()) request.headers["x-amz-security-token"] = signer.token;
  if (!signer.key_id.empty()) {
    const std::string authorization = authorization_for(request, signer, account_.region);
    request.headers["authorization"] = authorization;
  }
  const std::string query = call.query.empty() ? "" : '?' + encode_query(call.query);
  Answer answer{
      connections_.send(call.method, origin() + request.path + query, request.headers, call.body)};
  if (answer.status != 0) has_answered_ = true;
  if (answer.failure != HttpReply::Failure::none || (answer.succeeded() && call.document.empty()))
    return answer;
  answer.xml = Xml::parse(answer.body).value_or(Xml());
  answer.code = answer.xml.first("Error/Code");
  if (answer.succeeded() && answer.xml.root() != call.document) {
    answer.failure = HttpReply::Failure::broken;
    answer.cause = "its reply is not a whole " + call.document;
  }
  return answer;
}

Answer Client::send(const Call& call) {
  require_plain_key(call.key);
  Fields headers = call.headers;
  headers.merge(digest_headers(call.body));
  Backoff failures(patience_);
  Backoff throttling(throttled_patience_, throttled_patience_ / 30);
  for (std::size_t attempts = 1, renewals = 0;; ++attempts) {
    const Credentials signer = current_credentials();
    Answer answer = attempt(call, headers, signer);
    if (answer.failure == HttpReply::Failure::untrusted) {
      fail(call, concat("the TLS certificate of ", host(), " cannot be verified: ", answer.cause,
                        "; name the authority's own in AWS_CA_BUNDLE"));
    }
    if (may_have_expired(answer) && renewals++ < most_renewals && renew_credentials(signer))
      continue;
    if (!may_pass(answer)) return answer;
    const bool is_unreachable = answer.failure == HttpReply::Failure::unreachable && !has_answered_;
    const std::size_t allowed = account_.most_attempts != 0 ? account_.most_attempts : unlimited;
    if (attempts - renewals >= allowed || connections_.is_closed() ||
        (is_unreachable && attempts >= attempts_to_reach) ||
        !(is_throttled(answer) ? wait_out_throttling(throttling) : failures.wait(&connections_))) {
      fail(call, concat(origin(), is_unreachable ? " cannot be reached" : " failed", " in ",
                        attempts, " attempts; the last: ", describe(answer)));
    }
    // The service is up, so a later failure begins a new outage.
    if (is_throttled(answer)) failures = Backoff(patience_);
  }
}

std::string Client::advice_for(const Call& call, const Answer& answer) const {
  if (answer.code == "NoSuchBucket")
    return concat("there is no bucket ", quote(bucket_), " at ", origin(), "; create it first");
  if (may_have_expired(answer) || answer.code == "SignatureDoesNotMatch") {
    const bool cannot_renew = answer.code == "ExpiredToken" && !account_.process;
    return concat("the service refuses the credentials in ", account_.credentials_source,
                  cannot_renew ? "; those of a profile's credential_process would be renewed" : "");
  }
  if (answer.code == "RequestTimeTooSkewed") return "this machine's clock is wrong";
  if (answer.status / 100 == 3) return "the bucket is elsewhere; check AWS_REGION and the endpoint";
  if (answer.status != 401 && answer.status != 403) return origin() + " refuses it";
  const std::string denial =
      credentials().key_id.empty()
          ? "access is denied, and no credentials were found; set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
          : "access is denied to the credentials in " + account_.credentials_source;
  const bool reads_object = call.method == "GET" && !call.key.empty();
  return denial +
         (reads_object ? " (without the right s3:ListBucket, an absent key looks the same)" : "");
}

void Client::refuse(const Call& call, const Answer& answer) const {
  fail(call, advice_for(call, answer) + ": " + describe(answer));
}

// A service may quote the request in its message.
void Client::fail(const Call& call, std::string cause) const {
  constexpr std::size_t longest_cause = 1024;
  const Credentials signer = credentials();
  for (const std::string& secret : {signer.secret, signer.token}) {
    for (std::size_t at = 0;
         secret.size() > 3 && (at = cause.find(secret, at)) != std::string::npos; at += 3) {
      cause.replace(at, secret.size(), "***");
    }
  }
  const auto prefix = call.query.find("prefix");
  const std::string& key = prefix != call.query.end() ? prefix->second : call.key;
  throw StoreError(concat("cannot ", call.verb, ' ', quote("s3://" + bucket_ + '/' + key), ": ",
                          printable(cause.substr(0, longest_cause))));
}

}  // namespace larder::detail::s3
