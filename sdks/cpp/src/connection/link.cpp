#include "connection/link.h"

namespace matchfleet::detail {

Link::Link(Loop& loop, std::string url, Patience patience)
    : loop_(loop), url_(std::move(url)), patience_(std::move(patience)) {
  Open();
}

void Link::Send(std::string message) {
  if (IsOpen()) loop_.Send(socket_, std::move(message), false);
}

void Link::Close() {
  state_ = State::kClosed;
  opening_.Cancel();
  loop_.Close(socket_);
}

void Link::End(const LinkEnd& end) {
  if (IsClosed()) return;
  const auto self = shared_from_this();
  Close();
  if (const auto listener = listener_; listener->on_end) listener->on_end(end);
}

void Link::Open() {
  socket_ =
      loop_.Connect(life_, url_, {"matchfleet.v1"}, [this](const Arrival& arrival) { Handle(arrival); });
  if (const std::optional<double> wait_ms = patience_()) {
    loop_.Timeout(opening_, *wait_ms, [this] {
      loop_.Close(socket_);
      Open();
    });
  }
}

void Link::Handle(const Arrival& arrival) {
  // A listener may drop this link.
  const auto self = shared_from_this();
  const std::string& body = arrival.content.body;
  if (arrival.kind == Arrival::Kind::kEnd) {
    Fail(Error("network", "The connection to " + url_ + " closed" + (body.empty() ? "" : ": " + body)));
  } else if (arrival.kind == Arrival::Kind::kMessage) {
    if (IsOpen()) Receive(body);
  } else if (state_ == State::kOpening) {
    state_ = State::kOpen;
    opening_.Cancel();
    if (const auto listener = listener_; listener->on_open) listener->on_open();
  }
}

void Link::Receive(std::string_view bytes) {
  if (const auto listener = listener_; listener->on_bytes) listener->on_bytes(bytes.size());
  const auto records = ReadHostMessage(bytes);
  if (records.error) return Fail(*records.error);
  for (const HostRecord& record : records.value) {
    if (!IsOpen()) return;
    const Json& message = record.message;
    if (const Result<> valid = ValidateRecord(record); valid.error) {
      Fail(*valid.error);
    } else if (record.Is("redirect")) {
      End({Route{message["url"].AsString(), message["token"].AsString(), {}}, {}});
    } else if (record.Is("error")) {
      Fail(Error(message["code"].AsString(), message["message"].AsString()));
    } else if (const auto listener = listener_; listener->on_record) {
      listener->on_record(record);
    }
  }
}

}  // namespace matchfleet::detail
