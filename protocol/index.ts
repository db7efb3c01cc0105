export { t, type ChangesOf, type ValuesOf, type ViewOf } from "./fields.js";
export { frameMode } from "./frames/frame-mode.js";
export {
  defineGame,
  type Audience,
  type BotContext,
  type CommandContext,
  type Game,
  type GameContract,
  type Json,
  type Phase,
  type PredictContext,
  type RoomContext,
  type RoomInfo,
  type RoomModule,
  type Seat,
  type Verdict,
} from "./game.js";
export type { JobOutcome } from "./jobs.js";
