// Run as a process of its own, so that a game that hangs or exits as it loads leaves `dev` alone.
import { pathToFileURL } from "node:url";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { causeOf } from "../core/failure.js";
import { importGame } from "../game/load-game.js";

const [bundle = "", entry = ""] = process.argv.slice(2);
const verdict = await importGame(pathToFileURL(bundle), entry)
  .then(buildGame)
  .then(
    () => ({}),
    (error: unknown) => ({ mistake: causeOf(error) }),
  );
process.send?.(verdict, () => process.exit());
