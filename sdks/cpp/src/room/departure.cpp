#include "room/departure.h"

#include "codec/player_messages.h"
#include "core/errors.h"

namespace matchfleet::detail {

void Departure::Begin() {
  if (is_under_way_ || (outcome_ && !outcome_->error)) return;
  is_under_way_ = true;
  connection_.CloseAfter(EncodeLeave(), [this](const std::optional<Error>& end) {
    if (claim_.is_spectator || connection_.IsSeatGone()) return Finish({});
    // Also after the end of the match, since a result frees the seat only once it is recorded.
    Release([this, end](const Result<>& released) {
      if (!released.error) return Finish({});
      // If the control plane is down or refuses the token, the host's confirmation is enough.
      const bool is_taken =
          end && (IsFinal(*end) || (end->code == "network" && IsSignedOut(*released.error)));
      is_unconfirmed_ = is_taken || connection_.has_match_ended;
      Finish(is_unconfirmed_ ? Result<>() : released);
    });
  });
}

void Departure::Confirm(const Done<>& done) {
  if (!is_unconfirmed_) return done({});
  Release([this, done](const Result<>& released) {
    if (released) is_unconfirmed_ = false;
    done(released);
  });
}

void Departure::Release(const Done<>& done) {
  if (!claim_.is_found_by_id) return api_.GiveUpSeat(claim_.room_id, done);
  api_.Call({}, {"DELETE", OwnRoomPath(claim_.room_id)},
            [done](const Result<Json>& reply) { done(WithoutValue(reply)); });
}

void Departure::Finish(Result<> outcome) {
  is_under_way_ = false;
  outcome_ = std::move(outcome);
}

}  // namespace matchfleet::detail
