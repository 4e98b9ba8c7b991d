#pragma once

#include "store/s3/account.hpp"
#include "store/s3/connections.hpp"
#include "store/s3/xml.hpp"

namespace larder::detail::s3 {

struct Call {
  const char* verb;  ///< For messages.
  std::string method;
  std::string key;
  Fields query{};
  Fields headers{};
  std::span<const ByteView> body{};
  /// The root of the document that a success has, if it has one.
  std::string document{};
};

struct Answer : HttpReply {
  Xml xml{};
  std::string code{};  ///< S3's name for an error.

  bool succeeded() const { return status / 100 == 2 && code.empty(); }
};

/// Sleeps for random times whose bound doubles, until its patience has run out.
class Backoff {
 public:
  explicit Backoff(Seconds patience, Seconds longest_nap = Seconds(2))
      : patience_(patience), longest_nap_(longest_nap) {}

  /// Returns false at once if it is time to give up, and soon after `connections` are closed.
  bool wait(const Connections* connections = nullptr);
  Seconds waited() const { return std::chrono::steady_clock::now() - start_; }
  std::size_t attempts() const { return attempts_; }

 private:
  Seconds patience_;
  Seconds longest_nap_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::size_t attempts_ = 1;
};

/// Signed requests to one bucket. Thread-safe, except for `move_to_region`.
class Client {
 public:
  explicit Client(std::string bucket);

  const std::string& bucket() const { return bucket_; }
  /// The bucket's address, which no other bucket has.
  std::string location() const { return origin() + path_of(""); }
  Seconds patience() const { return patience_; }

  /// Tries again after whatever may pass, and returns the first answer that is final. Throws
  /// `StoreError` when its patience ends, which is soon if the service has never answered.
  Answer send(const Call& call);
  [[noreturn]] void refuse(const Call& call, const Answer& answer) const;

  /// Returns whether the answer names another region, which is then used.
  bool move_to_region(const Answer& answer);
  void close() { connections_.close(); }

 private:
  bool has_bucket_in_host() const;
  std::string host() const;
  std::string origin() const { return (account_.uses_tls ? "https://" : "http://") + host(); }
  std::string path_of(const std::string& key) const;
  Credentials credentials() const;
  Credentials current_credentials();
  bool renew_credentials(const Credentials& refused);
  bool wait_out_throttling(Backoff& backoff);
  Answer attempt(const Call& call, Fields headers, const Credentials& signer);
  std::string advice_for(const Call& call, const Answer& answer) const;
  [[noreturn]] void fail(const Call& call, std::string cause) const;

  std::string bucket_;
  Account account_ = Account::from_environment();
  Seconds patience_;
  Seconds throttled_patience_;
  Connections connections_;
  std::atomic<bool> has_answered_{false};
  std::atomic<bool> has_told_of_throttling_{false};
  mutable std::mutex credentials_mutex_;
};

}  // namespace larder::detail::s3
