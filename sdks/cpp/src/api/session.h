#pragma once

#include "core/loop.h"
#include "matchfleet/client.h"

namespace matchfleet::detail {

struct Cursor {
  std::int64_t event = 0;
  std::int64_t timeline = 0;
};

/// What a restarted game needs to take its seat again without the control plane.
struct SavedRoom {
  std::string room_id;
  std::string url;
  std::string resume;
  Cursor cursor;
  bool can_sleep = false;
};

/// Whether it can stand in a header as it is.
bool IsToken(const std::string& text);

/// Who is signed in and where they play. A saved session that is garbled counts as none.
class Session {
 public:
  Session(Loop& loop, const ClientOptions& options);

  bool IsSignedIn() const { return guest_ || !studio_token_.empty() || fetch_token_; }
  /// Whether the game has to be asked before `Token` has a value.
  bool NeedsToken() const { return IsSignedIn() && Token().empty(); }
  const std::string& Token() const { return guest_ ? guest_->token : studio_token_; }
  const std::optional<Guest>& GetGuest() const { return guest_; }
  std::string GuestName() const;
  const std::optional<SavedRoom>& GetRoom() const { return room_; }

  /// Callers who ask at the same time share one answer from the game.
  void LoadToken(const Signal& signal, Done<std::string> done);
  /// For a token that the fleet has refused. Gives whether the game can be asked for another.
  bool Renew(const std::string& token);

  void SaveGuest(const Guest& guest);
  void ForgetGuest(const std::string& token);
  void SaveRoom(SavedRoom room);
  void ForgetRoom(const std::string& room_id);

 private:
  using Answer = std::optional<Result<std::string>>;

  void AskForToken();
  void TakeAnswer(Result<std::string> answer);
  void ForgetOthersRoom();
  void Write();

  Loop& loop_;
  std::string url_;
  std::string studio_token_;
  decltype(ClientOptions::fetch_token) fetch_token_;
  decltype(ClientOptions::save_session) save_;
  std::optional<Guest> guest_;
  std::optional<SavedRoom> room_;
  /// The player whose room is saved.
  std::string owner_;
  std::string signed_out_reason_ = "Call SignInAsGuest first, or pass a token";
  /// Set while the game is being asked.
  std::shared_ptr<Answer> answer_;
  Scope asking_;
};

}  // namespace matchfleet::detail
