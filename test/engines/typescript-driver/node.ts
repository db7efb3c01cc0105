import { createInterface } from "node:readline";
import { udp } from "../../../client/udp/index.js";
import { Orders } from "./orders.js";

const orders = new Orders((line) => process.stdout.write(`${line}\n`), udp());
createInterface(process.stdin)
  .on("line", (line) => void orders.take(line))
  .on("close", () => process.exit());
