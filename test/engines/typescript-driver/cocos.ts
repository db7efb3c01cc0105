import { Matchfleet } from "../../../client/cocos/index.js";
// A game's own file imports this, so it must load too.
import "../../../protocol/index.js";
import { Orders } from "./orders.js";

/** Whatever runs this script gives it `writeLine`, and calls `takeLine`. */
declare function writeLine(line: string): void;

const orders = new Orders(
  (line) => writeLine(line),
  (options) => new Matchfleet(options),
);
Object.assign(globalThis, { takeLine: (line: string) => void orders.take(line) });
