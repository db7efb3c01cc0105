#include "matchfleet/curl_transport.h"

#include <list>
#include <thread>

#include "transfer.h"

namespace matchfleet {
namespace detail {

/// Runs all transfers on one thread, since even a TLS handshake that never waits takes longer than a frame
/// has.
class CurlThread {
 public:
  explicit CurlThread(std::string ca_file) : ca_file_(std::move(ca_file)) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_ = curl_multi_init();
    thread_ = std::thread([this] { Run(); });
  }

  ~CurlThread() {
    is_stopping_ = true;
    Wake();
    thread_.join();
    curl_multi_cleanup(multi_);
    // There is no curl_global_cleanup, since a name lookup may still be running.
  }

  void Add(std::shared_ptr<Transfer> transfer) {
    const std::lock_guard lock(mutex_);
    added_.push_back(std::move(transfer));
    Wake();
  }

  void Wake() { curl_multi_wakeup(multi_); }

 private:
  static constexpr int kIdleWaitMs = 1000;

  std::list<std::shared_ptr<Transfer>> TakeAdded() {
    const std::lock_guard lock(mutex_);
    return std::exchange(added_, {});
  }

  void Run() {
    std::list<std::shared_ptr<Transfer>> transfers;
    while (!is_stopping_) {
      for (const auto& transfer : TakeAdded()) transfers.emplace_back(transfer)->Start(multi_, ca_file_);
      int count = 0;
      curl_multi_perform(multi_, &count);
      while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
        for (const auto& transfer : transfers) {
          if (transfer->Handle() == message->easy_handle) transfer->Complete(message->data.result);
        }
      }
      std::vector<curl_waitfd> waits;
      transfers.remove_if([this, &waits](const std::shared_ptr<Transfer>& transfer) {
        if (transfer->Serve(waits)) return false;
        transfer->Stop(multi_);
        return true;
      });
      if (is_stopping_) break;
      curl_multi_poll(multi_, waits.data(), static_cast<unsigned>(waits.size()), kIdleWaitMs, nullptr);
    }
    for (const auto& transfer : transfers) transfer->Stop(multi_);
  }

  const std::string ca_file_;
  CURLM* multi_ = nullptr;
  std::mutex mutex_;
  std::list<std::shared_ptr<Transfer>> added_;
  std::atomic<bool> is_stopping_{false};
  std::thread thread_;
};

class CurlHandle final : public HttpCall, public WebSocket {
 public:
  CurlHandle(std::shared_ptr<CurlThread> thread, std::shared_ptr<Transfer> transfer)
      : thread_(std::move(thread)), transfer_(std::move(transfer)) {
    thread_->Add(transfer_);
  }

  ~CurlHandle() override {
    transfer_->Cancel();
    thread_->Wake();
  }

  void Send(std::string message, bool is_text) override {
    transfer_->Enqueue(std::move(message), is_text ? CURLWS_TEXT : CURLWS_BINARY);
    thread_->Wake();
  }

 private:
  std::shared_ptr<CurlThread> thread_;
  std::shared_ptr<Transfer> transfer_;
};

class CurlTransport final : public Transport {
 public:
  explicit CurlTransport(std::string ca_file) : thread_(std::make_shared<CurlThread>(std::move(ca_file))) {}

  std::unique_ptr<HttpCall> Fetch(HttpRequest request, std::function<void(HttpResponse)> done) override {
    return std::make_unique<CurlHandle>(thread_,
                                        std::make_shared<Transfer>(std::move(request), std::move(done)));
  }

  std::unique_ptr<WebSocket> Connect(std::string url, std::vector<std::string> subprotocols,
                                     SocketEvents events) override {
    return std::make_unique<CurlHandle>(
        thread_, std::make_shared<Transfer>(std::move(url), subprotocols, std::move(events)));
  }

 private:
  std::shared_ptr<CurlThread> thread_;
};

}  // namespace detail

std::shared_ptr<Transport> MakeCurlTransport(std::string ca_file) {
  return std::make_shared<detail::CurlTransport>(std::move(ca_file));
}

}  // namespace matchfleet
