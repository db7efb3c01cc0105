#include "api/api.h"

#include <charconv>

#include "core/errors.h"

namespace matchfleet::detail {
namespace {

constexpr double kRetryForMs = 15000;
constexpr double kRestoringPollMs = 250;
/// The control plane learns that a match is over a moment after its players do.
constexpr double kLagMs = 3000;

bool MayPass(const Error& error) {
  return HasCode(error, {"network", "rate_limited", "unavailable", "room_restoring", "request_in_progress"});
}

}  // namespace

std::string Escaped(std::string_view text) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string escaped;
  for (const char c : text) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                          c == '-' || c == '_' || c == '.' || c == '~';
    const unsigned byte = static_cast<unsigned char>(c);
    escaped += is_plain ? std::string{c} : std::string{'%', kHex[byte / 16], kHex[byte % 16]};
  }
  return escaped;
}

Result<Json> ReadReply(const HttpResponse& response, const std::string& call) {
  const int status = response.status;
  if (status == 0) return Error("network", call + " failed: " + response.body);
  Json reply = Json::Parse(response.body).value_or(Json());
  if (status == 204 || (status < 300 && reply.IsObject())) return reply;
  Error error(reply["code"].AsString(), reply["detail"].AsString());
  if (!reply["code"].IsString() || !reply["detail"].IsString()) {
    error.code = status == 429 ? "rate_limited" : status >= 500 ? "unavailable" : "network";
    error.message = call + " answered " + std::to_string(status) + ", but not as Matchfleet does";
  }
  unsigned seconds = 0;
  const std::string& header = response.retry_after;
  std::from_chars(header.data(), header.data() + header.size(), seconds);
  error.retry_after_seconds = seconds;
  return error;
}

double Api::RetryDelayMs(const Error& error, int failures) const {
  if (error.code == "room_restoring") return kRestoringPollMs * (0.9 + loop_.Random() / 5);
  return error.retry_after_seconds * 1000 + loop_.BackoffMs(failures);
}

void Api::Call(const Signal& signal, const Request& request, const Done<Json>& done) {
  Attempt(signal, request, done, 0, std::nullopt);
}

void Api::Attempt(const Signal& signal, const Request& request, const Done<Json>& done, int failures,
                  std::optional<double> first_failed_at_ms) {
  CallOnce(signal, request,
           [this, signal, request, done, failures, first_failed_at_ms](const Result<Json>& reply) {
             if (!reply.error) return done(reply);
             const double delay_ms = RetryDelayMs(*reply.error, failures);
             const bool is_lagging = !request.lagging.empty() && reply.error->code == request.lagging;
             const double limit_ms = MayPass(*reply.error) ? kRetryForMs : is_lagging ? kLagMs : 0;
             const double since_ms = first_failed_at_ms.value_or(loop_.Attended());
             if (loop_.Attended() + delay_ms > since_ms + limit_ms) return done(reply);
             loop_.When(
                 signal,
                 [this, retries = request.retries, due_ms = loop_.Now() + delay_ms] {
                   return !retries.IsLive() || loop_.Now() >= due_ms;
                 },
                 [this, signal, request, done, failures, since_ms, reply] {
                   if (!request.retries.IsLive()) return done(reply);
                   Attempt(signal, request, done, failures + 1, since_ms);
                 });
           });
}

void Api::CallOnce(const Signal& signal, const Request& request, const Done<Json>& done, bool is_renewed) {
  if (request.is_anonymous) return SendAs(signal, {}, request, done);
  session_.LoadToken(signal, [this, signal, request, done, is_renewed](const Result<std::string>& loaded) {
    if (loaded.error) return done(*loaded.error);
    const std::string& token = loaded.value;
    SendAs(signal, token, request, [this, signal, request, done, is_renewed, token](Result<Json> reply) {
      if (!FailedWith(reply, {"unauthorized"})) return done(std::move(reply));
      // A refused guest cannot be renewed, so the player must count as signed out.
      session_.ForgetGuest(token);
      const bool is_renewable = session_.Renew(token);
      if (is_renewable && !is_renewed) return CallOnce(signal, request, done, true);
      if (!is_renewable && session_.Token() == token) {
        reply.error->message += " The SDK cannot renew a fixed token; set `fetch_token`.";
      }
      done(std::move(reply));
    });
  });
}

void Api::SendAs(const Signal& signal, const std::string& token, const Request& request,
                 const Done<Json>& done) {
  HttpRequest http{request.method, url_ + request.path, {}, {}};
  if (!token.empty()) http.headers.emplace_back("Authorization", "Bearer " + token);
  if (!request.idempotency_key.empty()) http.headers.emplace_back("Idempotency-Key", request.idempotency_key);
  if (!request.body.IsNull()) {
    http.headers.emplace_back("Content-Type", "application/json");
    http.body = request.body.Dump();
  }
  const std::string call = http.method + " " + http.url;
  const double timeout_ms = kRequestTimeoutMs + request.wait_ms;
  const Error timed_out("network", call + " failed: no answer within " + Json(timeout_ms).Dump() + " ms");
  const auto send = [this, http, call, timeout_ms, timed_out](const Signal& wanted,
                                                              const Done<Json>& answered) {
    const auto exchange = std::make_shared<Scope>(wanted);
    const auto finish = [exchange, answered](Result<Json> reply) {
      exchange->Cancel();
      answered(std::move(reply));
    };
    loop_.Timeout(*exchange, timeout_ms, [finish, timed_out] { finish(timed_out); });
    loop_.Fetch(*exchange, http,
                [finish, call](const Arrival& answer) { finish(ReadReply(answer.content, call)); });
  };
  if (!request.is_hedged) return send(signal, done);
  hedge_.Run(signal, send, timed_out, done);
}

Request Api::Creation(std::string path, Json body) const {
  Request request("POST", std::move(path), std::move(body));
  request.idempotency_key = Json(loop_.Random()).Dump();
  return request;
}

void Api::GiveUpSeat(const std::string& room_id, const Done<>& done) {
  const auto& saved = session_.GetRoom();
  // A control plane from before the parameter ignores it.
  if (!room_id.empty() && saved && saved->room_id != room_id) return loop_.Soon({}, [done] { done({}); });
  const std::string query = room_id.empty() ? "" : "?roomId=" + Escaped(room_id);
  Call({}, {"DELETE", "/v1/me/room" + query}, [this, done](const Result<Json>& reply) {
    // A guest whom the fleet has forgotten has no seat in it.
    done(!session_.IsSignedIn() || FailedWith(reply, {"no_room"}) ? Result<>() : WithoutValue(reply));
  });
}

}  // namespace matchfleet::detail
