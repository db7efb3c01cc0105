#pragma once

#include "CoreMinimal.h"
#include "HttpModule.h"
#include "IWebSocket.h"
#include "Interfaces/IHttpRequest.h"
#include "Interfaces/IHttpResponse.h"
#include "Modules/ModuleManager.h"
#include "WebSocketsModule.h"
#include "matchfleet/transport.h"

/// Matchfleet over Unreal's own HTTP and WebSockets modules.
class FUnrealTransport final : public matchfleet::Transport {
 public:
  std::unique_ptr<matchfleet::HttpCall> Fetch(matchfleet::HttpRequest Request,
                                              std::function<void(matchfleet::HttpResponse)> Done) override {
    const FHttpRequestRef Call = FHttpModule::Get().CreateRequest();
    Call->SetVerb(ToText(Request.method));
    Call->SetURL(ToText(Request.url));
    for (const auto& Header : Request.headers) Call->SetHeader(ToText(Header.first), ToText(Header.second));
    if (!Request.body.empty()) Call->SetContentAsString(ToText(Request.body));
    // Unreal's libcurl would call an empty POST a form, which the fleet refuses.
    if (Request.method == "POST") Call->SetHeader(TEXT("Content-Type"), TEXT("application/json"));
    Call->OnProcessRequestComplete().BindLambda(
        [Done](FHttpRequestPtr, FHttpResponsePtr Response, bool bAnswered) {
          if (!bAnswered || !Response.IsValid()) return Done({0, "no answer", {}});
          Done({Response->GetResponseCode(), ToUtf8(Response->GetContentAsString()),
                ToUtf8(Response->GetHeader(TEXT("Retry-After")))});
        });
    Call->ProcessRequest();
    return std::make_unique<FCall>(Call);
  }

  std::unique_ptr<matchfleet::WebSocket> Connect(std::string Url, std::vector<std::string> Subprotocols,
                                                 matchfleet::SocketEvents Events) override {
    TArray<FString> Offer;
    for (const std::string& Name : Subprotocols) Offer.Add(ToText(Name));
    const TSharedRef<IWebSocket> Socket = FModuleManager::LoadModuleChecked<FWebSocketsModule>("WebSockets")
                                              .CreateWebSocket(ToText(Url), Offer);
    Socket->OnConnected().AddLambda([Events] { Events.opened(); });
    Socket->OnConnectionError().AddLambda([Events](const FString& Cause) { Events.closed(ToUtf8(Cause)); });
    Socket->OnClosed().AddLambda(
        [Events](int32, const FString& Cause, bool) { Events.closed(ToUtf8(Cause)); });
    const auto Message = std::make_shared<std::string>();
    Socket->OnRawMessage().AddLambda([Events, Message](const void* Bytes, SIZE_T Size, SIZE_T BytesLeft) {
      Message->append(static_cast<const char*>(Bytes), Size);
      if (BytesLeft == 0 || Message->size() > matchfleet::kMaxMessageBytes)
        Events.received(std::exchange(*Message, {}));
    });
    Socket->Connect();
    return std::make_unique<FSocketHandle>(Socket);
  }

  static FString ToText(const std::string& Utf8) { return UTF8_TO_TCHAR(Utf8.c_str()); }
  static std::string ToUtf8(const FString& Text) { return TCHAR_TO_UTF8(*Text); }

 private:
  struct FCall final : matchfleet::HttpCall {
    explicit FCall(const FHttpRequestRef& InRequest) : Request(InRequest) {}
    ~FCall() override {
      if (Request->GetStatus() == EHttpRequestStatus::Processing) Request->CancelRequest();
    }

    FHttpRequestRef Request;
  };

  struct FSocketHandle final : matchfleet::WebSocket {
    explicit FSocketHandle(const TSharedRef<IWebSocket>& InSocket) : Socket(InSocket) {}
    ~FSocketHandle() override { Socket->Close(); }
    void Send(std::string Message, bool bIsText) override {
      Socket->Send(Message.data(), Message.size(), !bIsText);
    }

    TSharedRef<IWebSocket> Socket;
  };
};
