// A home in a bucket. Every change is conditional, even a whole put: an attempt that was given up
// may still arrive, and must not undo the writes that have followed it.

#include <random>

#include <larder/core/settings.hpp>

#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"
#include "store/s3/downloads.hpp"

namespace larder::detail::s3 {
namespace {

std::string random_word() {
  std::random_device entropy;
  return concat(std::hex, entropy(), entropy(), entropy(), entropy());
}

class S3Home final : public Home, public std::enable_shared_from_this<S3Home> {
 public:
  S3Home(const S3Address& address, Listing listing)
      : address_(address),
        bucket_(address, listing),
        downloads_(bucket_, connections_, bytes_read) {}

  ~S3Home() override {
    try {
      for (const auto& [folder, claim] : claims_) bucket_.remove(claim);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next writer is told of it.
    }
    bucket_.client().close();
  }

  std::string name() const override { return printable(address_.url()); }
  std::size_t requests_at_once() const override { return connections_; }
  std::string url_of(const std::string& key) const override { return join(address_.url(), key); }

  std::unique_ptr<Object> open(const std::string& key) override {
    return downloads_.open(whole(key), shared_from_this());
  }
  std::unique_ptr<Object> open_in_parts(const std::string& key) override {
    return downloads_.open_in_parts(whole(key), shared_from_this());
  }
  void read_ahead(const std::string& key) override { downloads_.read_ahead(whole(key)); }
  void forget_read_ahead(const std::string& prefix) override { downloads_.forget(whole(prefix)); }

  std::vector<Listed> list(const std::string& folder) override {
    const std::string prefix = whole(folder);
    return bucket_.list(prefix.empty() ? "" : prefix + '/');
  }

  void put(const std::string& key, Parts parts) override {
    until_written(whole(key), [&](const std::string& object) {
      const std::optional<Piece> old = heeds_conditions() ? bucket_.probe(object) : std::nullopt;
      return put_over(object, parts, {old ? old->etag : ""});
    });
  }

  // A put whose reply was lost fails its condition when it is sent again, so it leaves a mark.
  bool put_new(const std::string& key, Parts parts) override {
    const std::string object = whole(key);
    const std::string writer = random_word();
    if (has(key)) return false;
    if (put_over(object, parts, {"", writer})) return true;
    const std::optional<Piece> found = bucket_.probe(object);
    return found && found->writer == writer;
  }

  // After a lost reply the change is made twice, which leaves the same bytes.
  void update(const std::string& key, const Change& change) override {
    until_written(whole(key), [&](const std::string& object) {
      try {
        std::string etag;
        const Bytes bytes = change(downloads_.open_latest(object, etag).get());
        return put_over(object, {bytes}, {etag});
      } catch (const Object::Replaced&) {
        return false;
      }
    });
  }

  bool copy(const std::string& from, const std::string& to) override {
    const Outdating outdating{downloads_, whole(to)};
    return bucket_.copy(whole(from), whole(to));
  }

  bool remove(const std::string& key) override {
    const Outdating outdating{downloads_, whole(key)};
    bool was_there = false;
    until_unopposed(outdating.object, [&] {
      const std::optional<Piece> old = bucket_.probe(outdating.object);
      was_there = was_there || old;
      if (!old || bucket_.remove(outdating.object, old->etag)) return true;
      heeds_conditions();  // The service may want the ETag written in another way.
      return false;
    });
    return was_there;
  }

  void remove_all(const std::vector<std::string>& keys) override {
    in_parallel(keys.size(), [&](std::size_t i) { remove(keys[i]); }, connections_);
  }

  void remove_folder(const std::string& /*folder*/) override {}
  void flush() override {}

 private:
  /// Ends a change, which may have been made even if it has failed.
  struct Outdating {
    Downloads& downloads;
    std::string object;
    ~Outdating() { downloads.forget(object + '\n'); }
  };

  std::string whole(const std::string& key) const { return join(address_.key, key); }

  bool heeds_conditions() {
    const std::scoped_lock lock(probing_);
    if (!heeds_conditions_)
      heeds_conditions_ =
          bucket_.heeds_conditions(whole(concat(private_name, "-probe-", random_word())));
    return *heeds_conditions_;
  }

  bool put_over(const std::string& object, Parts parts, const Bucket::Condition& condition) {
    const Outdating outdating{downloads_, object};
    const auto etag =
        bucket_.put(object, parts, heeds_conditions() ? condition : Bucket::Condition());
    if (!etag) return false;
    for (const ByteView part : parts) bytes_written += part.size();
    downloads_.note_put(object, *etag, parts);
    return true;
  }

  template <class Attempt>
  void until_written(const std::string& object, const Attempt& attempt) {
    if (!heeds_conditions()) claim_alone(object);
    // This process's threads take turns, rather than fail each other's conditions.
    const std::scoped_lock turn(writing_[std::hash<std::string>()(object) % writing_.size()]);
    until_unopposed(object, [&] { return attempt(object); });
  }

  void until_unopposed(const std::string& object, const std::function<bool()>& attempt) {
    for (Backoff backoff(bucket_.client().patience()); !attempt();) {
      if (backoff.wait()) continue;
      throw StoreError(concat("cannot write ", quote("s3://" + address_.bucket + '/' + object),
                              ": others changed it during each of ", backoff.attempts(),
                              " attempts"));
    }
  }

  // Each writer leaves a claim and then looks for others', so two cannot both miss the other.
  void claim_alone(const std::string& object) {
    const std::size_t slash = object.rfind('/');
    std::string folder = object.substr(0, slash == std::string::npos ? 0 : slash);
    if (!('/' + folder).ends_with(concat('/', private_name))) folder = join(folder, private_name);
    const std::scoped_lock lock(probing_);
    // Erasing an array removes its claims.
    if (claims_.contains(folder) && bucket_.probe(claims_[folder])) return;
    const std::string own = join(folder, "writer-" + random_word());
    const std::string process = this_process();
    const ByteView text = bytes_of(process);
    bucket_.put(own, {&text, 1}, {});
    for (const Listed& listed : bucket_.list(folder + '/')) {
      const std::string claim = join(folder, listed.name);
      if (!listed.name.starts_with("writer-") || claim == own) continue;
      const std::string writer(text_of(bucket_.get(claim, {0, 512}).piece.bytes));
      const bool is_void = writer.empty() || has_ended(writer);
      bucket_.remove(is_void ? claim : own);
      if (is_void) continue;
      throw StoreError(
          concat("cannot share writes with the process ", quote(writer),
                 ": this S3 service ignores the conditions If-Match and If-None-Match. "
                 "Write from one process, or remove ",
                 quote("s3://" + address_.bucket + '/' + claim), " if that one has ended"));
    }
    claims_[folder] = own;
  }

  S3Address address_;
  std::size_t connections_ = settings().s3_connections;
  Bucket bucket_;
  std::array<std::mutex, 1021> writing_;

  std::mutex probing_;  ///< Guards these two.
  std::optional<bool> heeds_conditions_;
  std::map<std::string, std::string> claims_;

  Downloads downloads_;
};

}  // namespace
}  // namespace larder::detail::s3

extern "C" const larder::detail::S3Module larder_s3_module{
    [](const larder::detail::S3Address& address,
       larder::detail::Listing listing) -> std::shared_ptr<larder::detail::Home> {
      return std::make_shared<larder::detail::s3::S3Home>(address, listing);
    }};
