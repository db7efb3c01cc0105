import { createInterface } from "node:readline";
import { Matchfleet } from "../../../client/index.js";
import { udp } from "../../../client/udp/index.js";
import { Orders } from "./orders.js";

const orders = new Orders(
  (line) => process.stdout.write(`${line}\n`),
  (options) => new Matchfleet(options),
  udp(),
);
createInterface(process.stdin)
  .on("line", (line) => void orders.take(line))
  .on("close", () => process.exit());
