#pragma once

#include "matchfleet/transport.h"
#include "network/HttpClient.h"
#include "network/WebSocket.h"

/// Matchfleet over Axmol's own HTTP and WebSocket. Axmol checks no certificate unless `ca_file` can be read.
class AxmolTransport final : public matchfleet::Transport {
 public:
  explicit AxmolTransport(std::string ca_file) : ca_file_(std::move(ca_file)) {
    ax::network::HttpClient::getInstance()->setSSLVerification(ca_file_);
  }

  std::unique_ptr<matchfleet::HttpCall> Fetch(matchfleet::HttpRequest request,
                                              std::function<void(matchfleet::HttpResponse)> done) override {
    auto* call = new ax::network::HttpRequest();
    call->setRequestType(TypeOf(request.method));
    call->setUrl(request.url);
    call->setRequestData(request.body.data(), request.body.size());
    std::vector<std::string> headers;
    for (const auto& [name, value] : request.headers) headers.push_back(name + ": " + value);
    // Axmol would call an empty POST a form, which the fleet refuses.
    if (request.method == "POST" && request.body.empty())
      headers.emplace_back("Content-Type: application/json");
    call->setHeaders(headers);
    call->setResponseCallback([done](auto*, ax::network::HttpResponse* response) {
      if (response->getResponseCode() <= 0) return done({0, "no answer", {}});
      const auto& body = *response->getResponseData();
      const auto& fields = response->getResponseHeaders();
      const auto retry_after = fields.find("retry-after");
      done({response->getResponseCode(), std::string(body.begin(), body.end()),
            retry_after == fields.end() ? "" : retry_after->second});
    });
    ax::network::HttpClient::getInstance()->send(call);
    call->release();
    return nullptr;
  }

  std::unique_ptr<matchfleet::WebSocket> Connect(std::string url, std::vector<std::string> subprotocols,
                                                 matchfleet::SocketEvents events) override {
    std::string offer;
    for (const std::string& name : subprotocols) offer += (offer.empty() ? "" : ", ") + name;
    return std::make_unique<Socket>(url, ca_file_, offer, std::move(events));
  }

 private:
  using AxSocket = ax::network::WebSocket;

  class Socket final : public matchfleet::WebSocket, private AxSocket::Delegate {
   public:
    Socket(const std::string& url, const std::string& ca_file, const std::string& offer,
           matchfleet::SocketEvents events)
        : events_(std::move(events)) {
      socket_.open(this, url, ca_file, offer);
    }

    void Send(std::string message, bool is_text) override {
      is_text ? socket_.send(message) : socket_.send(message.data(), static_cast<unsigned>(message.size()));
    }

   private:
    void onOpen(AxSocket*) override { events_.opened(); }
    void onMessage(AxSocket*, const AxSocket::Data& data) override {
      events_.received({data.bytes, data.len});
    }
    void onClose(AxSocket*) override { events_.closed(""); }
    void onError(AxSocket*, const AxSocket::ErrorCode&) override { events_.closed("it could not be opened"); }

    matchfleet::SocketEvents events_;
    AxSocket socket_;
  };

  static ax::network::HttpRequest::Type TypeOf(const std::string& method) {
    using Type = ax::network::HttpRequest::Type;
    if (method == "GET") return Type::GET;
    if (method == "POST") return Type::POST;
    return method == "PATCH" ? Type::PATCH : Type::DELETE;
  }

  std::string ca_file_;
};
