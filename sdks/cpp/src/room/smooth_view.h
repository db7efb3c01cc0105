#pragma once

#include "room/input_sender.h"
#include "room/interpolator.h"
#include "room/predictor.h"

namespace matchfleet::detail {

/// What a player draws. It does nothing until the first `Draw`, so a client that draws nothing pays for
/// nothing.
class SmoothedView {
 public:
  SmoothedView(const Contract& contract, Room& room, const InputSender& inputs)
      : contract_(contract),
        room_(room),
        inputs_(inputs),
        interpolator_(contract),
        predictor_(contract, inputs.Current(),
                   [this](const Json& view, const InputCodes& input) { return Step(view, input); }) {}

  bool IsDrawn() const { return drawn_at_ms_.has_value(); }
  std::int64_t Corrections() const { return predictor_.Corrections(); }

  /// What the player last saw: the drawn view, or else the newest snapshot.
  Moment GetMoment() const {
    return IsDrawn() ? interpolator_.GetMoment() : MomentOf(room_.GetTick(), room_.GetTick(), 0);
  }

  Json Draw(double now_ms) {
    const std::optional<double> last_ms = std::exchange(drawn_at_ms_, now_ms);
    if (!last_ms) OnSnapshot(std::nullopt);
    const double passed_ms = now_ms - last_ms.value_or(now_ms);
    Json view = interpolator_.Advance(passed_ms);
    predictor_.DrawInto(view, inputs_.Progress(), passed_ms);
    return view;
  }

  void OnInput(const InputCodes& input) {
    if (IsDrawn()) predictor_.Apply(input);
  }

  void OnSnapshot(std::optional<std::int64_t> quiet_steps) {
    if (!IsDrawn()) return;
    interpolator_.Add(room_.GetTick(), room_.GetView(), quiet_steps);
    predictor_.Reconcile(room_.GetView(), inputs_.Unapplied());
  }

  PredictStep predict;

 private:
  /// The host is sure to step the game only while it is playing.
  Json Step(const Json& view, const InputCodes& input) const {
    if (!predict || room_.IsSpectator() || room_.GetRoster().phase != "playing") return {};
    return predict(view, ControlsOf(contract_, input), {room_.GetSeat(), 1 / contract_.tick_rate});
  }

  const Contract& contract_;
  Room& room_;
  const InputSender& inputs_;
  Interpolator interpolator_;
  Predictor predictor_;
  std::optional<double> drawn_at_ms_;
};

}  // namespace matchfleet::detail
