import { readFileSync, writeFileSync } from "node:fs";
import { parse, stringify } from "yaml";
import { readConfig } from "../../../cli/config/read-config.js";
import { Failure } from "../../../cli/core/failure.js";
import { readableLine } from "../../../cli/dev/readable-log.js";
import { SavedSession } from "../../../client/api/saved-session.js";
import { networkOf } from "../../../control-plane/api/rate-limit.js";
import { bearerOf } from "../../../control-plane/auth/authenticate.js";
import { checkedName, fittedName } from "../../../control-plane/auth/player-text.js";
import { listResults, type ResultQuery } from "../../../control-plane/results/read-results.js";
import { readChatRequest } from "../../../control-plane/social/chat-session.js";
import { MemoryStore } from "../../../control-plane/store/memory-store.js";
import { parseRedisUrl } from "../../../control-plane/store/redis-url.js";
import { messageOf } from "../../../protocol/errors.js";
import { readPass, writePass } from "../../../protocol/udp/pass.js";
import { splitRoute } from "../../../runtime/relay/records.js";
import { VirtualClock } from "../../../runtime/virtual-clock.js";
import { text, toJson, tree } from "../mutate.js";
import { withCode, type Target } from "../target.js";
import { pass } from "./udp.js";

const arena = readFileSync(new URL("../../../examples/arena/matchfleet.yaml", import.meta.url), "utf8");
const toYaml = (value: unknown): Buffer => Buffer.from(stringify(value));
const toToken = (claims: unknown): Buffer => Buffer.from(`e30.${toJson(claims).toString("base64url")}.c2ln`);

/** As the control plane's sockets pass it on. */
function jsonOrUndefined(input: Buffer): unknown {
  try {
    return JSON.parse(input.toString());
  } catch {
    return undefined;
  }
}

const emptyStore = new MemoryStore(new VirtualClock());

async function isResultQuery(query: ResultQuery): Promise<boolean> {
  try {
    return Boolean(await listResults({ store: emptyStore } as never, query));
  } catch (error) {
    if (withCode("invalid_request")(error)) return false;
    throw error;
  }
}

async function readShortText(input: Buffer): Promise<boolean> {
  const given = input.toString();
  // Whatever was fitted must pass.
  checkedName(fittedName(given));
  const parts = [bearerOf(given), splitRoute(given), readPass(given), networkOf(given) !== "unknown"];
  parts.push(await isResultQuery({ after: given }), await isResultQuery({ since: given }));
  return parts.some(Boolean);
}

function readSavedSession(input: Buffer): unknown {
  const storage = { getItem: () => input.toString(), setItem() {}, removeItem() {} };
  return new SavedSession(storage, "key", undefined).room;
}

export const textTargets: Target[] = [
  {
    name: "chat",
    samples: [
      tree({ type: "PingReq", sentAtUnixMs: "1700000000000" }),
      tree({ type: "JoinReq", name: "Ann" }),
      tree({ type: "ChatMsg", text: "good\r\ngame 😀" }),
    ],
    decode: (input) => readChatRequest(jsonOrUndefined(input), 500),
    isRefusal: withCode("invalid_request"),
  },
  {
    name: "short-text",
    samples: [
      ...["Bearer abc", "room:secret~a.b.c", "192.0.2.1:80", "[2001:db8::1%e0]:80", "::ffff:192.0.2.1"].map(
        text,
      ),
      ...[" Ann 😀\n", "1893456000000.5_room-1", "2030-01-31T12:00:00.5+01:00"].map(text),
      tree({ sub: "ann", udp: writePass(pass) }, toToken),
    ],
    decode: readShortText,
  },
  {
    name: "redis-url",
    samples: [
      "redis://localhost",
      "rediss://user:p%40ss@[::1]:6380/2",
      "redis+sentinel://:pass@a.example:26379,b.example/main/1",
    ].map(text),
    decode: (input) => parseRedisUrl(input.toString()),
    isRefusal: (error) => messageOf(error).startsWith("Bad Redis URL: "),
  },
  {
    name: "config",
    samples: [
      text(arena),
      text("playlists:\n  a: &a { teams: 2, teamSize: 1 }\n  b:\n    <<: *a\n    load: 2\n"),
      tree(parse(arena), toYaml),
      tree(
        { host: { capacity: 8, sockets: { maxMessageBytes: 4096 } }, api: { joinTokenSeconds: 9 } },
        toYaml,
      ),
    ],
    decode(input) {
      writeFileSync("matchfleet.yaml", input);
      return readConfig("matchfleet.yaml");
    },
    isRefusal: (error) => error instanceof Failure,
  },
  {
    name: "saved-session",
    samples: [
      tree({
        version: 1,
        owner: "ann",
        guest: { playerId: "ann", token: "a.b.c" },
        room: { roomId: "r", url: "ws://a", resume: "r:s", cursor: { event: 1, timeline: 0 } },
      }),
    ],
    decode: readSavedSession,
  },
  {
    name: "log-line",
    samples: [tree({ level: 50, pid: 1, msg: "failed", room: "r", err: { stack: "Error: boom" } })],
    // Text that is no log entry is kept as it is.
    decode: (input) => readableLine("host", input.toString()).includes("[host] error: "),
  },
];
