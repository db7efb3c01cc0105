// What both engines' samples do, with nothing of either engine in it. It plays the starter game:
//   npx matchfleet generate --lang cpp --out coins.h
#pragma once

#include <chrono>

#include "coins.h"

class FirstMatch {
 public:
  FirstMatch(const std::string& url, const std::string& name,
             std::shared_ptr<matchfleet::Transport> transport, std::function<void(const std::string&)> show)
      : show_(std::move(show)) {
    auto created = matchfleet::Client::Create({url, coins_game::ContractJson(), std::move(transport)});
    if (HasFailed(created)) return;
    client_ = std::move(created.value);
    client_->SignInAsGuest(name, [this, name](const auto& guest) {
      if (!HasFailed(guest)) Chat(name);
    });
  }

  /// Call it once a frame, with the player's controls. It gives what to draw.
  coins_game::View Update(const coins_game::Input& input) {
    if (room_) room_.SetInput(input);
    if (client_) client_->Poll();
    return room_ ? room_.SmoothView() : coins_game::View();
  }

 private:
  template <class Value>
  bool HasFailed(const matchfleet::Result<Value>& result) {
    if (result.error) show_(result.error->message);
    return !result;
  }

  void Chat(const std::string& name) {
    chat_ = client_->JoinChat(name);
    const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
    chat_->Ping(std::to_string(now), [this](const auto& echo) {
      if (!HasFailed(echo)) show_("Pong: " + echo.value);
    });
    chat_->on.error = [this](const matchfleet::Error& error) { show_(error.message); };
    chat_->on.status = [this] {
      if (chat_->Say("Hello!")) show_("Joined as " + chat_->GetActorId());
    };
    chat_->on.line = [this](const matchfleet::ChatLine& line) {
      show_(line.name + ": " + line.text);
      if (!std::exchange(has_queued_, true)) Play();
    };
  }

  void Play() {
    client_->Queue("duel", {}, [this](const auto& found) {
      if (HasFailed(found)) return;
      room_ = found.value;
      show_("Entered " + room_->GetId());
      room_->on.ended = [this](const matchfleet::Ended& ended) {
        show_("The match is over: " + ended.outcome);
      };
      room_.Predict([](const auto& view, const auto& input, const auto& step, auto& changes) {
        const auto own = view.runners.find(step.seat);
        if (own == view.runners.end()) return;
        changes.runners[step.seat].x = own->second.x + input.x * 40 * step.dt;
        changes.runners[step.seat].y = own->second.y + input.y * 40 * step.dt;
      });
    });
  }

  std::function<void(const std::string&)> show_;
  std::unique_ptr<matchfleet::Client> client_;
  std::shared_ptr<matchfleet::Chat> chat_;
  coins_game::Room room_;
  bool has_queued_ = false;
};
