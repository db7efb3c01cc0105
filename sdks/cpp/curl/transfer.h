#pragma once

#include <curl/curl.h>

#include <atomic>
#include <deque>
#include <mutex>

#include "matchfleet/transport.h"

namespace matchfleet::detail {

/// One request or socket. Only `Cancel` and `Enqueue` are called off the transport's thread.
class Transfer {
 public:
  Transfer(HttpRequest request, std::function<void(HttpResponse)> done);
  Transfer(std::string url, const std::vector<std::string>& subprotocols, SocketEvents events);

  void Cancel() { is_cancelled_ = true; }
  void Enqueue(std::string payload, unsigned kind);

  void Start(CURLM* multi, const std::string& ca_file);
  /// For when libcurl has the whole response, or has opened the socket, or has failed to.
  void Complete(CURLcode code);
  /// Moves an open socket's messages both ways, and adds what it waits for. Gives false once all is over.
  bool Serve(std::vector<curl_waitfd>& waits);
  void Stop(CURLM* multi);

  const CURL* Handle() const { return easy_; }

 private:
  struct OutgoingFrame {
    std::string payload;
    unsigned kind;
  };

  static std::size_t Gather(char* bytes, std::size_t size, std::size_t count, void* transfer);
  void Fail(const std::string& cause);
  void Receive();
  /// Gives whether everything has gone out.
  bool Flush();

  HttpRequest request_;
  /// Empty for a socket.
  std::function<void(HttpResponse)> done_;
  SocketEvents events_;
  CURL* easy_ = nullptr;
  curl_slist* headers_ = nullptr;
  char error_[CURL_ERROR_SIZE] = {};
  /// The response, or the message that is coming in.
  std::string incoming_;
  std::string incoming_ping_;
  bool is_open_ = false;
  bool is_over_ = false;
  bool has_more_to_read_ = false;
  std::atomic<bool> is_cancelled_{false};
  std::mutex mutex_;
  std::deque<OutgoingFrame> enqueued_;
  std::deque<OutgoingFrame> sending_;
};

}  // namespace matchfleet::detail
