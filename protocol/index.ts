export { t, type ValuesOf, type ViewOf } from "./fields.js";
export {
  defineGame,
  type Game,
  type GameContract,
  type JobOutcome,
  type Json,
  type Phase,
  type RoomContext,
  type RoomInfo,
  type RoomModule,
  type Seat,
  type Verdict,
} from "./game.js";
