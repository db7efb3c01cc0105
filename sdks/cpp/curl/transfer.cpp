#include "transfer.h"

#include <array>

namespace matchfleet::detail {
namespace {

/// So that one busy socket does not starve the others.
constexpr int kMaxReadsInARow = 256;
/// The status 1000: a normal closure.
constexpr const char* kNormalClosure = "\x03\xe8";

}  // namespace

Transfer::Transfer(HttpRequest request, std::function<void(HttpResponse)> done)
    : request_(std::move(request)), done_(std::move(done)) {}

Transfer::Transfer(std::string url, const std::vector<std::string>& subprotocols, SocketEvents events)
    : request_{"GET", std::move(url), {}, {}}, events_(std::move(events)) {
  std::string offer;
  for (const std::string& name : subprotocols) offer += (offer.empty() ? "" : ", ") + name;
  if (!offer.empty()) request_.headers.emplace_back("Sec-WebSocket-Protocol", offer);
}

void Transfer::Enqueue(std::string payload, unsigned kind) {
  const std::lock_guard lock(mutex_);
  enqueued_.push_back({std::move(payload), kind});
}

void Transfer::Start(CURLM* multi, const std::string& ca_file) {
  easy_ = curl_easy_init();
  if (!easy_) return Fail("libcurl could not start");
  curl_easy_setopt(easy_, CURLOPT_URL, request_.url.c_str());
  // Addresses come from the network, and libcurl would also read files.
  curl_easy_setopt(easy_, CURLOPT_PROTOCOLS_STR, done_ ? "http,https" : "ws,wss");
  curl_easy_setopt(easy_, CURLOPT_ERRORBUFFER, error_);
  curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
  // A cancelled transfer does not wait for its name lookup.
  curl_easy_setopt(easy_, CURLOPT_QUICK_EXIT, 1L);
  curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, Gather);
  curl_easy_setopt(easy_, CURLOPT_WRITEDATA, this);
  if (!ca_file.empty()) {
    curl_easy_setopt(easy_, CURLOPT_CAINFO, ca_file.c_str());
    curl_easy_setopt(easy_, CURLOPT_CAPATH, nullptr);
  }
  if (!done_) {
    curl_easy_setopt(easy_, CURLOPT_CONNECT_ONLY, 2L);
    // Its own pongs may wait for the next message.
    curl_easy_setopt(easy_, CURLOPT_WS_OPTIONS, static_cast<long>(CURLWS_NOAUTOPONG));
  } else if (request_.method != "GET") {
    curl_easy_setopt(easy_, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, request_.body.c_str());
    if (request_.body.empty()) headers_ = curl_slist_append(headers_, "Content-Type:");
  }
  for (const auto& [name, value] : request_.headers) {
    headers_ = curl_slist_append(headers_, std::string(name).append(": ").append(value).c_str());
  }
  curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, headers_);
  if (const CURLMcode code = curl_multi_add_handle(multi, easy_)) Fail(curl_multi_strerror(code));
}

std::size_t Transfer::Gather(char* bytes, std::size_t size, std::size_t count, void* transfer) {
  std::string& body = static_cast<Transfer*>(transfer)->incoming_;
  body.append(bytes, size * count);
  return body.size() > kMaxMessageBytes ? 0 : size * count;
}

void Transfer::Complete(CURLcode code) {
  if (code != CURLE_OK) return Fail(error_[0] != 0 ? error_ : curl_easy_strerror(code));
  if (!done_) {
    is_open_ = true;
    return events_.opened();
  }
  long status = 0;
  curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
  curl_header* retry_after = nullptr;
  const bool has_it = curl_easy_header(easy_, "Retry-After", 0, CURLH_HEADER, -1, &retry_after) == CURLHE_OK;
  is_over_ = true;
  done_({static_cast<int>(status), std::move(incoming_), has_it ? retry_after->value : ""});
}

void Transfer::Fail(const std::string& cause) {
  is_over_ = true;
  done_ ? done_({0, cause, {}}) : events_.closed(cause);
}

bool Transfer::Serve(std::vector<curl_waitfd>& waits) {
  if (is_open_ && !is_over_ && !is_cancelled_) {
    Receive();
    // A socket can nearly always be written to, so that wait also brings the next turn at once.
    const bool has_more_to_do = !Flush() || has_more_to_read_;
    curl_waitfd wait{};
    curl_easy_getinfo(easy_, CURLINFO_ACTIVESOCKET, &wait.fd);
    wait.events = has_more_to_do ? CURL_WAIT_POLLIN | CURL_WAIT_POLLOUT : CURL_WAIT_POLLIN;
    if (!is_over_) waits.push_back(wait);
  }
  return !is_over_ && !is_cancelled_;
}

void Transfer::Receive() {
  std::array<char, 16384> buffer;
  for (int reads = 0; reads < kMaxReadsInARow; ++reads) {
    std::size_t count = 0;
    const curl_ws_frame* frame = nullptr;
    const CURLcode code = curl_ws_recv(easy_, buffer.data(), buffer.size(), &count, &frame);
    has_more_to_read_ = code == CURLE_OK;
    if (code == CURLE_AGAIN) return;
    if (code != CURLE_OK) return Fail(code == CURLE_GOT_NOTHING ? "" : curl_easy_strerror(code));
    const auto is = [frame](int flag) { return (frame->flags & flag) != 0; };
    if (is(CURLWS_CLOSE)) return Fail("");
    if (is(CURLWS_PONG)) continue;
    std::string& message = is(CURLWS_PING) ? incoming_ping_ : incoming_;
    message.append(buffer.data(), count);
    if (message.size() > kMaxMessageBytes) return Fail("a message is over 16 MiB");
    if (frame->bytesleft > 0 || is(CURLWS_CONT)) continue;
    if (is(CURLWS_PING)) {
      Enqueue(std::exchange(message, {}), CURLWS_PONG);
    } else {
      events_.received(std::exchange(message, {}));
    }
  }
}

bool Transfer::Flush() {
  {
    const std::lock_guard lock(mutex_);
    for (; !enqueued_.empty(); enqueued_.pop_front()) sending_.push_back(std::move(enqueued_.front()));
  }
  for (; !sending_.empty(); sending_.pop_front()) {
    OutgoingFrame& frame = sending_.front();
    std::size_t sent = 0;
    const CURLcode code =
        curl_ws_send(easy_, frame.payload.data(), frame.payload.size(), &sent, 0, frame.kind);
    // After any other failure, reading brings what the peer last said, and then the end.
    if (code != CURLE_OK && code != CURLE_AGAIN) continue;
    frame.payload.erase(0, sent);
    if (code == CURLE_AGAIN || !frame.payload.empty()) return false;
  }
  return true;
}

void Transfer::Stop(CURLM* multi) {
  if (is_open_) {
    Enqueue(kNormalClosure, CURLWS_CLOSE);
    Flush();
  }
  curl_multi_remove_handle(multi, easy_);
  curl_easy_cleanup(easy_);
  curl_slist_free_all(headers_);
}

}  // namespace matchfleet::detail
