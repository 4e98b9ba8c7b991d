#include "store/s3/connections.hpp"

#include <curl/curl.h>
#include <openssl/crypto.h>

#include <array>
#include <cstring>

#include <larder/config.hpp>
#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder::detail::s3 {
namespace {

using Clock = std::chrono::steady_clock;

constexpr long socket_buffer_bytes = 512 * KiB;
constexpr std::size_t largest_reservation = 64 * MiB;

// What libcurl's callbacks share. None of them may throw.
struct Transfer {
  std::span<const ByteView> body;
  const Connections& connections;
  Seconds stall;
  HttpReply reply{};
  std::size_t sent = 0;
  curl_off_t moved = 0;
  Clock::time_point moved_at = Clock::now();

  static std::size_t give(char* to, std::size_t /*one*/, std::size_t room, Transfer* self) {
    std::size_t offset = self->sent;
    for (const ByteView part : self->body) {
      if (offset >= part.size()) {
        offset -= part.size();
        continue;
      }
      room = std::min(room, part.size() - offset);
      std::memcpy(to, &part[offset], room);
      self->sent += room;
      return room;
    }
    return 0;
  }

  static int rewind(Transfer* self, curl_off_t offset, int /*from_the_start*/) {
    self->sent = static_cast<std::size_t>(offset);
    return CURL_SEEKFUNC_OK;
  }

  static std::size_t take(char* from, std::size_t /*one*/, std::size_t size, Transfer* self) try {
    append(self->reply.body, bytes_of({from, size}));
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  static std::size_t note_header(char* from, std::size_t /*one*/, std::size_t size,
                                 Transfer* self) try {
    const std::string_view line(from, size);
    const std::size_t colon = line.find(':');
    if (line.starts_with("HTTP/")) self->reply.headers.clear();  // Those were a proxy's.
    if (colon == std::string_view::npos) return size;
    const std::string name = lowercase(line.substr(0, colon));
    const std::string& value = self->reply.headers[name] = strip(line.substr(colon + 1));
    if (name == "content-length") {
      self->reply.body.reserve(
          std::min<std::size_t>(std::strtoull(value.c_str(), nullptr, 10), largest_reservation));
    }
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  static int watch(Transfer* self, curl_off_t /*due*/, curl_off_t down, curl_off_t /*due*/,
                   curl_off_t up) {
    if (std::exchange(self->moved, down + up) != down + up) self->moved_at = Clock::now();
    return Clock::now() - self->moved_at > self->stall || self->connections.is_closed() ? 1 : 0;
  }
};

HttpReply::Failure failure_of(CURLcode code) {
  switch (code) {
    case CURLE_OK:
      return HttpReply::Failure::none;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_URL_MALFORMAT:
    case CURLE_OPERATION_TIMEDOUT:
      return HttpReply::Failure::unreachable;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return HttpReply::Failure::untrusted;
    default:
      return HttpReply::Failure::broken;
  }
}

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

HeaderList list_of(const Fields& headers) {
  // An empty Expect spares each put a round trip.
  HeaderList list(curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    if (!list || curl_slist_append(list.get(), concat(name, ": ", value).c_str()) == nullptr)
      throw std::bad_alloc();
  }
  return list;
}

void set_callbacks(CURL* curl, Transfer& transfer) {
  curl_easy_setopt(curl, CURLOPT_READFUNCTION, Transfer::give);
  curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, Transfer::rewind);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Transfer::take);
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, Transfer::note_header);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, Transfer::watch);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  for (const CURLoption option : {CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_WRITEDATA,
                                  CURLOPT_HEADERDATA, CURLOPT_XFERINFODATA}) {
    curl_easy_setopt(curl, option, &transfer);
  }
}

}  // namespace

Connections::Connections(std::string ca_bundle, Seconds stall)
    : ca_bundle_(std::move(ca_bundle)), stall_(stall) {
  // A store that is a static variable still writes while the process exits.
  static const bool started = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1 &&
                              curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
  if (!started) throw StoreError("libcurl cannot start");
}

// A forked child would read its parent's replies, and closing a handle would end the parent's TLS.
void Connections::disown_after_fork() {
  if (std::exchange(owner_, ::getpid()) == ::getpid()) return;
  for (Handle& handle : idle_) (void)handle.release();
  idle_.clear();
}

Connections::Handle Connections::take_handle() {
  const std::scoped_lock lock(mutex_);
  disown_after_fork();
  if (!idle_.empty()) {
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }
  Handle handle(curl_easy_init(), curl_easy_cleanup);
  CURL* const curl = handle.get();
  if (curl == nullptr) throw std::bad_alloc();
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "larder/" LARDER_VERSION_STRING);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, socket_buffer_bytes);
  curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, socket_buffer_bytes);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
                   static_cast<long>(std::clamp(stall_.count() * 1000, 1.0, 1e9)));
  if (!ca_bundle_.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, ca_bundle_.c_str());
  return handle;
}

HttpReply Connections::send(const std::string& method, const std::string& url,
                            const Fields& headers, std::span<const ByteView> body) {
  Handle handle = take_handle();
  CURL* const curl = handle.get();
  Transfer transfer{body, *this, stall_};
  const HeaderList list = list_of(headers);
  std::array<char, CURL_ERROR_SIZE> error{};
  curl_off_t size = 0;
  for (const ByteView part : body) size += static_cast<curl_off_t>(part.size());
  set_callbacks(curl, transfer);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_UPLOAD, method == "PUT" ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method.c_str());
  curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, size);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list.get());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error.data());
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 1L);

  HttpReply& reply = transfer.reply;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  reply.failure = failure_of(code);
  if (code == CURLE_ABORTED_BY_CALLBACK) {
    reply.cause = concat("it stalled for ", stall_.count(), " s");
  } else if (code != CURLE_OK) {
    reply.cause = error[0] != '\0' ? error.data() : curl_easy_strerror(code);
  }
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(handle));
  return std::move(reply);
}

}  // namespace larder::detail::s3
