import fc from "fast-check";
import { SignJWT } from "jose";
import { expect, test } from "vitest";
import { PlainSocket } from "../../test/support/plain-socket.js";
import { BACKEND_KEY, startApi } from "../api/api.fixture.js";
import { checkedName, fittedName } from "./player-text.js";

const SECRET = "a secret that the studio shares with the fleet";

const READABLE = [
  "Ada",
  "a".repeat(32),
  "<b>&amp;</b>",
  "...",
  "Nguye\u0302\u0303n",
  "李小龙",
  "김민수",
  "น้ำ",
  "क्\u200Dषमा",
  "علی\u200Cرضا",
  "שרה\u200F!",
  "ᠮᠣᠩᠭᠣᠯ\u180Eᠠ",
  "⠁⠀⠃",
  "👩🏽\u200D🚀",
  "👨\u200D👩\u200D👧\u200D👦",
  "❤\uFE0F",
  "1\uFE0F\u20E3",
  "🇳🇿",
  "🏴\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}",
];
const BLANK = [" ", "\u200B", "\u200D\uFE0F", "\u2060 \u00AD", "\u3164", "\u2800", "\u0301", "\u{E0041}"];
const DISRUPTIVE = ["a\u202Eb", "a\u2067b", "a\u0000b", "a\u001B[2Jb", "a\u2028b", "a\uD83Db"];

/** Each way in which a player's text reaches others, as a function that gives the refusal's code, if any. */
async function openRoutes() {
  const api = await startApi({ settings: { api: { guestsPerMinute: 1000 }, chat: { burst: 100 } } });
  const post = async (path, body, token) => (await api.call("POST", path, { body, token })).body.code;
  const openRoom = async (fields) =>
    post("/v1/rooms", { playlist: "duel", ...fields }, (await api.signIn()).token);
  const chat = await PlainSocket.open(`${api.url}/v1/chat`);
  await chat.ask({ type: "JoinReq", name: "Ann" });
  let users = 0;
  return Object.entries({
    "a guest's name": (name) => post("/v1/guests", { name }),
    "a room's title": (title) => openRoom({ title }),
    "a listed attribute": (map) => openRoom({ attributes: { map } }),
    "a name in chat": async (name) => (await chat.ask({ type: "JoinReq", name })).code,
    "a line of chat": async (text) => (await chat.ask({ type: "ChatMsg", text })).code,
    ...Object.fromEntries(
      ["/v1/backend/tickets", "/v1/backend/rooms"].map((path) => [
        path,
        (name) =>
          post(path, { playlist: "duel", players: [{ playerId: `user-${++users}`, name }] }, BACKEND_KEY),
      ]),
    ),
  });
}

test("every route takes text in any script, and emoji sequences", async () => {
  for (const [route, give] of await openRoutes()) {
    for (const text of READABLE) expect(await give(text), `${route}: ${text}`).toBeUndefined();
  }
});

test("every route refuses text that is blank, or that disturbs the text around it", async () => {
  for (const [route, give] of await openRoutes()) {
    for (const text of [...BLANK, ...DISRUPTIVE])
      expect(await give(text), `${route}: ${escape(text)}`).toBe("invalid_request");
  }
});

test("a name in the studio's token locks nobody out, and is never shown blank", async () => {
  const identity = { issuer: "studio", audience: "arena", algorithms: ["HS256"], nameClaim: "name" };
  const { call } = await startApi({ identity: { ...identity, keys: { secret: SECRET } } });
  const cases = [
    ...READABLE.map((name) => [name, name]),
    ...BLANK.map((name) => [name, "Player"]),
    [`${"a".repeat(28)}👨\u200D👩\u200D👧`, "a".repeat(28)],
  ];
  for (const [position, [name, shown]] of cases.entries()) {
    const token = await new SignJWT({ iss: "studio", aud: "arena", sub: String(position), name })
      .setProtectedHeader({ alg: "HS256" })
      .setExpirationTime("1h")
      .sign(Buffer.from(SECRET));
    const { body } = await call("POST", "/v1/lobbies", { token, body: { playlist: "duel" } });
    expect(body.members, escape(name)).toMatchObject([{ name: shown }]);
  }
});

test("whatever is fitted passes the rule", () => {
  const pieces = fc.oneof(
    fc.constantFrom(...READABLE, ...BLANK, ...DISRUPTIVE),
    fc.string({ unit: "binary" }),
  );
  fc.assert(
    fc.property(fc.array(pieces), (parts) => {
      const name = fittedName(parts.join(""));
      expect(checkedName(name)).toBe(name);
    }),
  );
});
