#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace matchfleet {

/// The SDK refuses a larger message or response, so a transport need not gather one.
inline constexpr std::size_t kMaxMessageBytes = std::size_t{16} << 20;

struct HttpRequest {
  std::string method;
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  /// If it is empty, send no Content-Type, or that of JSON.
  std::string body;
};

struct HttpResponse {
  /// 0 if no answer came. `body` then says why.
  int status = 0;
  std::string body;
  /// The Retry-After header, if there is one.
  std::string retry_after;
};

/// Is destroyed once the SDK wants no answer any more.
class HttpCall {
 public:
  virtual ~HttpCall() = default;
};

struct SocketEvents {
  std::function<void()> opened;
  /// One whole message, binary or text.
  std::function<void(std::string message)> received;
  /// Also for a socket that never opened.
  std::function<void(std::string cause)> closed;
};

/// Destroying it closes the socket.
class WebSocket {
 public:
  virtual ~WebSocket() = default;
  /// Is called only after `opened`.
  virtual void Send(std::string message, bool is_text) = 0;
};

/// The engine's HTTP and WebSocket. The SDK calls it on the client's thread, and nothing in it may block.
/// The functions that it is given may be called from any thread and at any time, even once the client is
/// gone. The SDK has its own timeouts and retries.
class Transport {
 public:
  virtual ~Transport() = default;
  /// May give null if a request cannot be cancelled.
  virtual std::unique_ptr<HttpCall> Fetch(HttpRequest request, std::function<void(HttpResponse)> done) = 0;
  /// The socket must answer pings. May give null after calling `closed`.
  virtual std::unique_ptr<WebSocket> Connect(std::string url, std::vector<std::string> subprotocols,
                                             SocketEvents events) = 0;
};

}  // namespace matchfleet
