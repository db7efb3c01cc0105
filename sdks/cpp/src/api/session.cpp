#include "api/session.h"

#include <algorithm>

namespace matchfleet::detail {
namespace {

constexpr int kSessionFormat = 1;
constexpr double kTokenTimeoutMs = 10000;

/// A claim of a JWT, unverified. It only tells whose saved room this is, or what a guest is called.
std::string ClaimOf(const std::string& token, std::string_view name) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string payload;
  std::size_t bits = 0;
  unsigned count = 0;
  for (std::size_t at = token.find('.') + 1; at < token.size(); ++at) {
    const std::size_t digit = kDigits.find(token[at]);
    if (digit == std::string_view::npos) break;
    bits = bits << 6U | digit;
    count += 6;
    if (count < 8) continue;
    count -= 8;
    payload += static_cast<char>(bits >> count);
  }
  return Json::Parse(payload).value_or(Json())[name].AsString();
}

}  // namespace

bool IsToken(const std::string& text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c <= '~'; });
}

Session::Session(Loop& loop, const ClientOptions& options)
    : loop_(loop),
      url_(options.url),
      studio_token_(options.token),
      fetch_token_(options.fetch_token),
      save_(options.save_session) {
  const Json saved = Json::Parse(options.saved_session).value_or(Json());
  // One fleet's secrets must not go to another.
  if (saved["version"].AsInteger() == kSessionFormat && saved["url"].AsString() == url_) {
    const Json& guest = saved["guest"];
    const Json& room = saved["room"];
    if (!IsSignedIn() && IsToken(guest["token"].AsString())) {
      guest_ = {guest["playerId"].AsString(), guest["token"].AsString()};
    }
    owner_ = saved["owner"].AsString();
    if (room["roomId"].IsString() && room["url"].IsString() && room["resume"].IsString()) {
      room_ = {room["roomId"].AsString(), room["url"].AsString(), room["resume"].AsString(),
               Cursor{room["event"].AsInteger(), room["timeline"].AsInteger()}, room["canSleep"].AsBool()};
    }
  }
  if (!NeedsToken()) ForgetOthersRoom();
}

std::string Session::GuestName() const { return guest_ ? ClaimOf(guest_->token, "name") : std::string(); }

void Session::LoadToken(const Signal& signal, Done<std::string> done) {
  if (!NeedsToken()) {
    using Loaded = Result<std::string>;
    const Loaded loaded = IsSignedIn() ? Loaded(Token()) : Loaded(Error("not_signed_in", signed_out_reason_));
    return loop_.Soon(signal, [loaded, done = std::move(done)] { done(loaded); });
  }
  if (!answer_) AskForToken();
  loop_.When(
      signal, [answer = answer_] { return answer->has_value(); },
      [answer = answer_, done = std::move(done)] { done(**answer); });
}

void Session::AskForToken() {
  answer_ = std::make_shared<Answer>();
  // The code `network` makes callers retry: the studio's backend may be away for a moment.
  const auto fail = [this](const std::string& cause) {
    TakeAnswer(Error("network", "fetch_token failed: " + cause));
  };
  loop_.Timeout(asking_.Restart(), kTokenTimeoutMs, [fail] { fail("no answer within 10 s"); });
  const auto post = loop_.Expect(asking_, [this, fail](const Arrival& arrival) {
    const std::string& text = arrival.content.body;
    if (arrival.content.status == 0) return fail(text);
    if (!IsToken(text)) return TakeAnswer(Error("not_signed_in", "fetch_token must give a token"));
    studio_token_ = text;
    ForgetOthersRoom();
    TakeAnswer(text);
  });
  loop_.Soon(asking_, [fetch = fetch_token_, post] {
    fetch([post](const Result<std::string>& token) {
      post(token.error ? HttpResponse{0, token.error->message, {}} : HttpResponse{200, token.value, {}});
    });
  });
}

void Session::TakeAnswer(Result<std::string> answer) {
  asking_.Cancel();
  if (answer_) *std::exchange(answer_, nullptr) = std::move(answer);
}

bool Session::Renew(const std::string& token) {
  // A late refusal of an earlier token spares the present one.
  if (fetch_token_ && studio_token_ == token) studio_token_.clear();
  return fetch_token_ != nullptr;
}

void Session::SaveGuest(const Guest& guest) {
  guest_ = guest;
  studio_token_.clear();
  fetch_token_ = nullptr;
  TakeAnswer(guest.token);
  ForgetOthersRoom();
  Write();
}

void Session::ForgetGuest(const std::string& token) {
  if (!guest_ || guest_->token != token) return;
  guest_.reset();
  signed_out_reason_ = "The fleet no longer accepts this guest, so call SignInAsGuest again";
  ForgetOthersRoom();
  Write();
}

void Session::SaveRoom(SavedRoom room) {
  room_ = std::move(room);
  Write();
}

void Session::ForgetRoom(const std::string& room_id) {
  if (!room_ || room_->room_id != room_id) return;
  room_.reset();
  Write();
}

void Session::ForgetOthersRoom() {
  const std::string player = guest_ ? guest_->player_id : ClaimOf(studio_token_, "sub");
  if (player != owner_) room_.reset();
  owner_ = player;
}

void Session::Write() {
  if (!save_) return;
  Json saved = Json::Object({{"version", kSessionFormat}, {"url", url_}, {"owner", owner_}});
  if (guest_) saved.Set("guest", Json::Object({{"playerId", guest_->player_id}, {"token", guest_->token}}));
  if (room_) {
    saved.Set("room", Json::Object({{"roomId", room_->room_id},
                                    {"url", room_->url},
                                    {"resume", room_->resume},
                                    {"event", room_->cursor.event},
                                    {"timeline", room_->cursor.timeline},
                                    {"canSleep", room_->can_sleep}}));
  }
  loop_.Soon({}, [this, text = saved.Dump()] { save_(text); });
}

}  // namespace matchfleet::detail
