export { t, type ChangesOf, type ValuesOf, type ViewOf } from "./fields.js";
export { frameMode } from "./frames/frame-mode.js";
export type {
  Audience,
  BotContext,
  CommandContext,
  Phase,
  RoomContext,
  RoomInfo,
  Seat,
  Verdict,
} from "./context.js";
export { defineGame, type Game, type GameContract, type PredictContext, type RoomModule } from "./game.js";
export type { Json } from "./json.js";
export type { JobOutcome } from "./jobs.js";
