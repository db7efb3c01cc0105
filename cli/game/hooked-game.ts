// Each thread imports this in place of a game that needs the resolve hook, since a hook serves one thread.
import { register } from "node:module";
import type { Game } from "../../protocol/game.js";

register("./module-hooks.js", import.meta.url);
const gameUrl = new URL(import.meta.url).searchParams.get("url")!;

export default ((await import(gameUrl)) as { default: Game }).default;
