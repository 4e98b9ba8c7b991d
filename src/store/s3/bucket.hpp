#pragma once

#include "store/home/s3_module.hpp"
#include "store/s3/client.hpp"
#include "store/s3/piece.hpp"

namespace larder::detail::s3 {

/// The operations of S3 on one bucket, by whole keys. A key is absent only where the service says
/// `NoSuchKey`; anything else is a `StoreError`. Thread-safe.
class Bucket {
 public:
  /// Checks the bucket, since an administrator's put would create a missing one.
  Bucket(const S3Address& address, Listing listing);

  Client& client() { return client_; }

  struct Found {
    enum class Kind : std::uint8_t { absent, unchanged, fetched };
    Kind kind = Kind::absent;
    Piece piece{};
  };
  /// The part of `run` that the object has. It is `unchanged`, and empty, if its ETag is `known`.
  Found get(const std::string& key, Run run, const std::string& known = "");
  /// One byte of it. Unlike a HEAD, a GET that fails says why.
  std::optional<Piece> probe(const std::string& key);

  struct Condition {
    std::optional<std::string> etag{};  ///< Empty text asks for no object.
    std::string writer{};
  };
  /// Returns the new ETag, or nothing if the condition fails.
  std::optional<std::string> put(const std::string& key, std::span<const ByteView> parts,
                                 const Condition& condition);
  /// Whether the service heeds both conditions, tried on a key that is then removed. That also
  /// shows how it wants an ETag written, for all later conditions.
  bool heeds_conditions(const std::string& key);

  /// Returns false if `from` is absent. It leaves an object at `to` alone, where the service can.
  bool copy(const std::string& from, const std::string& to);
  /// With an ETag, it returns false if the object has another, where the service can tell.
  bool remove(const std::string& key, const std::string& etag = "");
  /// `prefix` is empty, or ends in a slash.
  std::vector<Home::Listed> list(const std::string& prefix);

 private:
  std::string as_condition(const std::string& etag) const;
  /// Leaves out a condition that the service refuses as unknown.
  Answer send_if_it_can(Call call, const std::string& condition, const std::string& value);

  Client client_;
  std::atomic<bool> wants_bare_etags_{false};
};

}  // namespace larder::detail::s3
