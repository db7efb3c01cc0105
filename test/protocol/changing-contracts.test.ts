import { expect, test } from "vitest";
import { LossyLink } from "../../client/room/lossy-link.js";
import { Rig } from "../../gameserver/hosting/host.fixture.js";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { playersNamed } from "../../gameserver/rooms/game.fixture.js";
import { PlayerMessageWriter, readHostMessage } from "../../protocol/codec/index.js";
import { encodeJsonBody } from "../../protocol/codec/json-body.js";
import { t } from "../../protocol/index.js";
import { momentAt } from "../../protocol/moment.js";
import { Dice } from "../fuzz/dice.js";
import { changeValue, randomValue } from "../fuzz/random-fields.js";
import { sweep } from "../support/sweeps.js";
import { ContractMaker, project } from "./random-contracts.fixture.js";

const FORMATS = ["binary", "json", "lossy"];
const STEP_MS = 50;
/** Every contract has this field, which says which view, input, event or reply the others belong to. */
const serial = t.int(0, 100_000);

const isShown = (id, team) => id % 3 !== team;
const hidden = (view, team) =>
  view.ships ? { ...view, ships: new Map([...view.ships].filter(([id]) => isShown(id, team))) } : view;

/** What the games made and the clients sent, as the room's present host should have it, and what arrived. */
class Ledger {
  readonly values = { view: new Map(), event: new Map(), reply: new Map(), input: new Map() };
  readonly checks = [];
  /** Of the newest snapshot. An older moment would be clamped, and two views blended. */
  tick = 0;
  /** The serials that were made before the last move. */
  private movedAt = 0;
  private serials = 0;

  constructor(public fields) {}

  /** Gives the values a serial, in place. */
  note(part, values) {
    values.serial = ++this.serials;
    this.values[part].set(values.serial, project(this.fields[part], values));
    return values;
  }

  moveTo(fields) {
    this.fields = fields;
    this.movedAt = this.serials;
    for (const [part, all] of Object.entries(this.values))
      for (const [key, values] of all) all.set(key, project(fields[part], values));
  }

  check(what, part, schema, got, team?) {
    const own = this.values[part].get(got.serial);
    const expected = project(schema, part === "view" ? hidden(own, team) : own);
    this.checks.push({ what: got.serial <= this.movedAt ? `carried ${what}` : what, got, expected });
  }
}

function gameOf(fields, stateVersion, dice, ledger) {
  const objectOf = (schema, old?) => changeValue(dice, t.object(schema), old);
  const change = (state) => {
    for (const [name, field] of Object.entries(fields.view)) {
      const old = Object.hasOwn(state, name) ? state[name] : undefined;
      if (field.kind !== "collection") state[name] = changeValue(dice, field, old);
      else
        state[name] = new Map(
          dice.list(5, () => dice.below(6)).map((id) => [id, objectOf(field.fields, old?.get(id))]),
        );
    }
    return ledger.note("view", state);
  };
  const applied = new Set([0]);
  return {
    name: "chance",
    contractVersion: 1,
    stateVersion,
    tickRate: 1000 / STEP_MS,
    input: fields.input,
    view: fields.view,
    events: { news: fields.event },
    commands: { ask: {} },
    replies: { ask: fields.reply },
    missingInput: "neutral",
    lagCompensation: { seconds: 1 },
    visibleToTeam: fields.view.ships && { ships: (_state, id, team) => isShown(id, team) },
    create: () => change({}),
    upgrade: () => change({}),
    downgrade: () => change({}),
    addSeat() {},
    removeSeat() {},
    onCommand: { ask: () => ledger.note("reply", objectOf(fields.reply)) },
    step(state, inputs, { emit, seenBy, seats }) {
      for (const [seat, input] of inputs) {
        if (applied.has(input.serial)) continue;
        applied.add(input.serial);
        ledger.check("input", "input", fields.input, { ...input });
        ledger.check("history", "view", fields.view, seenBy(seat), seats.get(seat).team);
      }
      change(state);
      emit("news", ledger.note("event", objectOf(fields.event)));
    },
  };
}

/** It confirms no event, so each host sends them all again. */
class Player {
  readonly errors = [];
  private readonly writer;
  private listener;
  private link;
  private team;
  private inputs = 0;
  private commands = 0;

  constructor(
    readonly name,
    private readonly format,
    private readonly fields,
    private readonly build,
    private readonly dice,
    private readonly ledger,
  ) {
    this.writer = new PlayerMessageWriter(build.input);
  }

  connect(rig, epoch) {
    const { format, build, dice } = this;
    let frame;
    this.link = new LossyLink((id, inputs) => this.listener.lossyMessage(id, inputs));
    const take = (packet) => {
      for (const record of typeof packet === "string" ? [JSON.parse(packet)] : readHostMessage(packet)) {
        if (record.type !== "snapshot") this.hear(record);
        else if (format === "json") this.see(record, withMaps(this.fields.view, record.state));
        else {
          frame =
            format === "lossy"
              ? this.link.decode(build.view, record.view)
              : build.view.decode(record.view, record.whole ? undefined : frame);
          this.see(record, build.view.toView(frame));
        }
      }
    };
    const listener = (this.listener = rig.host.accept({
      format: format === "json" ? "json" : "binary",
      send: (packets) => packets.forEach(take),
      ...(format === "lossy" && { sendLossy: (packet) => dice.oneIn(3) || take(packet) }),
      close: () => queueMicrotask(() => listener.closed()),
    }));
    const hello = {
      type: "hello",
      token: rig.token(this.name, { epoch }),
      viewVersion: build.viewVersion,
      acks: true,
    };
    this.send(hello, () => this.writer.hello(hello));
  }

  input() {
    const { dice, build, writer } = this;
    const chosen = Object.entries(this.fields.input).map(([name, field]) => [
      name,
      field.kind === "press" ? dice.oneIn(2) : randomValue(dice, field),
    ]);
    const input = this.ledger.note("input", project(this.fields.input, Object.fromEntries(chosen)));
    const [seq, tick] = [++this.inputs, this.ledger.tick - 1];
    const slots = new Int32Array(build.input.size);
    build.input.quantise(input, slots);
    const binary = () => writer.inputs(seq, [slots], [momentAt(tick)]);
    if (this.format === "lossy") this.link.send(binary());
    else this.send({ type: "input", seq, input, moment: { from: tick, to: tick, share: 0 } }, binary);
  }

  ask() {
    const seq = ++this.commands;
    this.send({ type: "command", seq, name: "ask" }, () =>
      this.writer.command(seq, encodeJsonBody({ name: "ask" })),
    );
  }

  private send(json, binary) {
    this.listener.message(this.format === "json" ? JSON.stringify(json) : binary());
  }

  private see({ tick }, view) {
    this.ledger.tick = tick;
    this.ledger.check(`${this.format} view`, "view", this.fields.view, view, this.team);
  }

  private hear(message) {
    const { ledger, fields } = this;
    if (message.type === "welcome") this.team = message.team;
    if (message.type === "event") ledger.check("event", "event", fields.event, message.data);
    if (message.type === "reply") ledger.check("reply", "reply", fields.reply, message.value);
    if (message.type === "error" || message.type === "ended") this.errors.push(message);
  }
}

function withMaps(schema, view) {
  const mapOf = (entities) => new Map(Object.entries(entities).map(([id, each]) => [Number(id), each]));
  return Object.fromEntries(
    Object.entries(view).map(([name, value]) => [
      name,
      schema[name].kind === "collection" ? mapOf(value) : value,
    ]),
  );
}

async function run(seed) {
  const dice = new Dice(seed);
  const maker = new ContractMaker(dice);
  const history = [maker.first()];
  while (history.length < 3) history.push(maker.next(history.at(-1)));
  const contracts = history.map((parts, index) => ({
    input: { ...parts.input, serial },
    // A field of its own gives each another view version.
    view: { ...parts.view, serial, [`only${index}`]: t.bool() },
    event: { ...parts.event, serial },
    reply: { ...parts.reply, serial },
  }));
  const first = dice.below(3);
  const route = [first, (first + 1 + dice.below(2)) % 3, first];
  const ledger = new Ledger(contracts[first]);
  const games = contracts.map((fields, index) => gameOf(fields, index, dice, ledger));
  const builds = games.map((game) => buildGame(game));

  const rigs = [];
  for (const index of route.slice(0, 2)) {
    const settings = { workers: 1 + (seed % 2) };
    const rig = await Rig.start({ id: `host${index}`, game: games[index], clock: rigs[0]?.clock, settings });
    const others = builds.filter((build) => build !== builds[index]);
    await rig.order({
      type: "contracts",
      contracts: others.map(({ contractJson }) => ({ json: contractJson, usedAt: 0, retired: false })),
    });
    rigs.push(rig);
  }
  const players = contracts.flatMap((fields, index) =>
    FORMATS.map((format) => new Player(`${format}${index}`, format, fields, builds[index], dice, ledger)),
  );
  const spec = { teamSize: 5, bots: false, players: playersNamed(...players.map(({ name }) => name)) };
  await rigs[0].open(spec);

  for (let epoch = 1; ; epoch++) {
    const [source, target] = [rigs[(epoch + 1) % 2], rigs[epoch % 2]];
    for (const player of players) player.connect(source, epoch);
    await source.pass(0);
    for (let step = 0; step < 14; step++) {
      // The first steps work off the inputs that were carried.
      for (const player of step < 6 ? [] : players) player.input();
      dice.pick(players).ask();
      await source.pass(STEP_MS);
    }
    const foreign = builds.filter((build) => build !== builds[route[epoch - 1]]);
    expect(source.host.status().foreignPlayers).toEqual(
      Object.fromEntries(foreign.map(({ viewVersion }) => [viewVersion, FORMATS.length])),
    );
    if (epoch === route.length) break;
    // A burst, so that some are still queued when the room moves.
    for (const player of players) for (let count = 0; count < 6; count++) player.input();
    await source.order({ type: "move", roomId: "room", epoch, moveId: `move${epoch}`, url: "ws://next" });
    await source.pass(4 * STEP_MS);
    ledger.moveTo(contracts[route[epoch]]);
    await target.prepare(spec, { checkpoint: source.room().checkpoint });
    await target.own("room", epoch + 1);
    const tokens = players.map(({ name }) => [name, "unused"]);
    await source.order({ type: "redirect", roomId: "room", epoch: epoch + 1, url: "ws://next", tokens });
  }
  const errors = rigs.flatMap(({ logs }) => logs).filter((line) => JSON.parse(line).level === "error");
  errors.push(...players.flatMap((each) => each.errors));
  await Promise.all(rigs.map(({ host }) => host.halt()));
  return { checks: ledger.checks, made: maker.made, errors };
}

test("each client gets exactly the projection for its own contract, through a move and back", async () => {
  const [changes, checked] = [new Set(), new Set()];
  for (let seed = 1; seed <= sweep({ short: 25, long: 60 }); seed++) {
    const { checks, made, errors } = await run(seed);
    expect(errors, `seed ${seed}`).toEqual([]);
    for (const { what, got, expected } of checks)
      expect(got, `seed ${seed}: ${String(what)}`).toEqual(expected);
    for (const { what } of checks) checked.add(what);
    for (const [change, count] of Object.entries(made)) if (count > 0) changes.add(change);
  }
  const carried = ["input", "history", "event", "reply"].flatMap((what) => [what, `carried ${what}`]);
  expect(checked).toEqual(new Set([...FORMATS.map((format) => `${format} view`), ...carried]));
  expect(changes).toEqual(new Set(["added", "removed", "reordered", "resized", "nested"]));
}, 600_000);
