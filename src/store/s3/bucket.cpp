#include "store/s3/bucket.hpp"

#include <cstdio>
#include <set>

#include "core/text.hpp"

namespace larder::detail::s3 {
namespace {

constexpr const char* writer_header = "x-amz-meta-larder-put";

Call listing_of(const std::string& prefix) {
  return {.verb = "list",
          .method = "GET",
          .key = "",
          .query = {{"list-type", "2"},
                    {"prefix", prefix},
                    {"delimiter", "/"},
                    {"encoding-type", "url"}},
          .document = "ListBucketResult"};
}

Call put_of(const std::string& key, std::span<const ByteView> parts,
            const Bucket::Condition& condition) {
  Call call{.verb = "write", .method = "PUT", .key = key, .body = parts};
  if (condition.etag && condition.etag->empty()) call.headers["if-none-match"] = "*";
  if (condition.etag && !condition.etag->empty()) call.headers["if-match"] = *condition.etag;
  if (!condition.writer.empty()) call.headers[writer_header] = condition.writer;
  return call;
}

std::string without_quotes(std::string etag) {
  std::erase(etag, '"');
  return etag;
}

bool is_absent(const Answer& answer) { return answer.status == 404 && answer.code == "NoSuchKey"; }

// Empty if the reply does not hold what was asked for. One that ends with its connection has no
// length that libcurl could check.
std::optional<Piece> piece_in(Answer& answer, Run run) {
  Piece piece{answer.headers["etag"], answer.body.size(), std::move(answer.body),
              answer.headers[writer_header]};
  if (answer.status == 200) {
    if (!answer.headers.contains("content-length") && !answer.headers.contains("transfer-encoding"))
      return std::nullopt;
    piece.bytes.resize(std::min(run.end, piece.object_size));
    piece.bytes.erase(
        piece.bytes.begin(),
        piece.bytes.begin() + static_cast<std::ptrdiff_t>(std::min(run.begin, piece.object_size)));
    return piece;
  }
  std::size_t first = 0;
  std::size_t last = 0;
  const bool fits = std::sscanf(answer.headers["content-range"].c_str(), "bytes %zu-%zu/%zu",
                                &first, &last, &piece.object_size) == 3 &&
                    first == run.begin && last + 1 == std::min(run.end, piece.object_size) &&
                    piece.bytes.size() == last + 1 - first;
  return fits ? std::optional(std::move(piece)) : std::nullopt;
}

}  // namespace

Bucket::Bucket(const S3Address& address, Listing listing) : client_(address.bucket) {
  Call call = listing_of(address.key.empty() ? "" : address.key + '/');
  call.verb = "open";
  call.query["max-keys"] = "1";
  Answer answer = client_.send(call);
  if (!answer.succeeded() && client_.move_to_region(answer)) answer = client_.send(call);
  if (!answer.succeeded() && (listing == Listing::required || answer.code != "AccessDenied"))
    client_.refuse(call, answer);
}

Bucket::Found Bucket::get(const std::string& key, Run run, const std::string& known) {
  Call call{"read", "GET", key, {}, {{"range", concat("bytes=", run.begin, '-', run.end - 1)}}};
  if (!known.empty()) call.headers["if-none-match"] = known;
  for (Backoff backoff(client_.patience());;) {
    Answer answer = client_.send(call);
    if (answer.status == 416 && run.begin == 0 && call.headers.erase("range") != 0) continue;
    if (answer.status == 416 && run.begin != 0) return {Found::Kind::fetched};
    if (is_absent(answer)) return {};
    if (answer.status == 304 && !known.empty()) return {Found::Kind::unchanged};
    if (!answer.succeeded()) client_.refuse(call, answer);
    std::optional<Piece> piece = piece_in(answer, run);
    if (piece && !piece->etag.empty()) return {Found::Kind::fetched, std::move(*piece)};
    if (backoff.wait()) continue;
    throw StoreError(
        concat("cannot read ", quote("s3://" + client_.bucket() + '/' + key), ": ",
               piece ? "the service gives no ETag" : "the reply is not the range asked for"));
  }
}

std::optional<Piece> Bucket::probe(const std::string& key) {
  Found found = get(key, {0, 1});
  return found.kind == Found::Kind::fetched ? std::optional(std::move(found.piece)) : std::nullopt;
}

std::optional<std::string> Bucket::put(const std::string& key, std::span<const ByteView> parts,
                                       const Condition& condition) {
  Call call = put_of(key, parts, condition);
  if (call.headers.contains("if-match")) call.headers["if-match"] = as_condition(*condition.etag);
  Answer answer = client_.send(call);
  if (answer.succeeded()) return answer.headers["etag"];
  if (condition.etag && (answer.status == 412 || is_absent(answer))) return std::nullopt;
  client_.refuse(call, answer);
}

bool Bucket::heeds_conditions(const std::string& key) {
  const ByteView text = bytes_of("Larder tries conditional writes on this object.\n");
  put(key, {&text, 1}, {});
  const auto status_of = [&](const std::string& wanted) {
    const Call call = put_of(key, {&text, 1}, {wanted});
    const Answer answer = client_.send(call);
    if (answer.status == 401 || answer.status == 403) client_.refuse(call, answer);
    return answer.status;
  };
  const std::string wrong(32, '0');
  bool heeds = false;
  if (status_of("") == 412 && status_of('"' + wrong + '"') == 412) {
    // After a lost reply, the object may have a new ETag for the same bytes.
    for (int tries = 0; tries < 8 && !heeds; ++tries) {
      const std::string etag = probe(key).value_or(Piece()).etag;
      heeds = status_of(etag) == 200;
      if (heeds) break;
      // Ceph's gateway gives an ETag in quotes, but compares If-Match with what is inside them.
      heeds = status_of(without_quotes(etag)) == 200 && status_of(wrong) == 412;
      wants_bare_etags_ = heeds;
    }
  }
  remove(key);
  return heeds;
}

std::string Bucket::as_condition(const std::string& etag) const {
  return wants_bare_etags_ ? without_quotes(etag) : etag;
}

Answer Bucket::send_if_it_can(Call call, const std::string& condition, const std::string& value) {
  if (!value.empty()) call.headers[condition] = value;
  Answer answer = client_.send(call);
  const bool is_unknown =
      (answer.status == 501 || answer.status == 400) && call.headers.erase(condition) != 0;
  return is_unknown ? client_.send(call) : answer;
}

bool Bucket::copy(const std::string& from, const std::string& to) {
  const Call call{
      .verb = "write",
      .method = "PUT",
      .key = to,
      .headers = {{"x-amz-copy-source", '/' + client_.bucket() + '/' + encode_path(from)}},
      .document = "CopyObjectResult"};
  const Answer answer = send_if_it_can(call, "if-none-match", "*");
  if (answer.succeeded() || (answer.status == 412 && probe(to))) return true;
  // Services differ in what they say of an absent source.
  if (!probe(from)) return false;
  client_.refuse(call, answer);
}

bool Bucket::remove(const std::string& key, const std::string& etag) {
  const Call call{"remove", "DELETE", key};
  const Answer answer = send_if_it_can(call, "if-match", as_condition(etag));
  if (answer.succeeded() || is_absent(answer)) return true;
  if (answer.status == 412) return false;
  client_.refuse(call, answer);
}

std::vector<Home::Listed> Bucket::list(const std::string& prefix) {
  std::vector<Home::Listed> all;
  std::set<std::string> tokens;
  for (Call call = listing_of(prefix);;) {
    const Answer answer = client_.send(call);
    if (!answer.succeeded()) client_.refuse(call, answer);
    const Xml& page = answer.xml;
    const bool is_encoded = page.first("ListBucketResult/EncodingType") == "url";
    for (const bool is_folder : {false, true}) {
      for (std::string key : page.all(is_folder ? "ListBucketResult/CommonPrefixes/Prefix"
                                                : "ListBucketResult/Contents/Key")) {
        if (is_encoded) key = decode_url(key);
        if (is_folder && key.ends_with('/')) key.pop_back();
        // Some tools mark a folder with an object of its name.
        if (key.size() > prefix.size() && key.starts_with(prefix) && !key.ends_with('/'))
          all.push_back({key.substr(prefix.size()), is_folder});
      }
    }
    if (page.first("ListBucketResult/IsTruncated") != "true") return all;
    const std::string token = page.first("ListBucketResult/NextContinuationToken");
    if (token.empty() || !tokens.insert(token).second) {
      throw StoreError(
          concat("cannot list ", quote("s3://" + client_.bucket() + '/' + prefix),
                 ": the service cuts the listing short, and does not say how it goes on"));
    }
    call.query["continuation-token"] = token;
  }
}

}  // namespace larder::detail::s3
