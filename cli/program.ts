import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import type { RolloutCommand } from "../protocol/rest.js";
import type { AgentFlags } from "./commands/agent.js";
import type { CheckFlags } from "./commands/contract.js";
import type { ControlPlaneFlags } from "./commands/control-plane.js";
import type { DevFlags } from "./commands/dev.js";
import type { GatewayFlags } from "./commands/gateway.js";
import type { GenerateFlags } from "./commands/generate.js";
import type { HostFlags } from "./commands/host.js";
import type { InitFlags } from "./commands/init.js";
import type { LoadFlags } from "./commands/load.js";
import type { DrainFlags, OperatorFlags, RolloutFlags } from "./commands/operator.js";
import type { ReplayFlags } from "./commands/replay.js";
import {
  flag,
  listOf,
  percentage,
  port,
  studioFlags,
  tidyEnvironment,
  url,
  wholeNumber,
} from "./core/flags.js";
import { LOOPBACK } from "./core/loopback.js";
import {
  baseProgram,
  define,
  drainFlags,
  examples,
  hostArgument,
  jsonFlag,
  rolloutArgument,
  rolloutFlags,
  SUMMARIES,
} from "./core/program-parts.js";
import { LANGUAGES } from "./generate/languages.js";

const DEFAULT_PORT = 7700;
const DEFAULT_INTERNAL_PORT = 7701;
const DEFAULT_GATEWAY_PORT = 7702;
const DEFAULT_INSPECTOR_PORT = 9229;
const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"];

/** Declares the commands. Each loads its code only when it runs. */
export function createProgram(): Command {
  const program = baseProgram(
    "matchfleet",
    "Run session-based multiplayer games on a fleet where a match outlives its pod.",
    ["init", "dev", "status", "drain host-1 --wait", "help dev"],
  );
  for (const add of [
    addInit,
    addDev,
    addHost,
    addControlPlane,
    addGateway,
    addAgent,
    addOperatorCommands,
    addContract,
    addGenerate,
    addLoad,
    addReplay,
  ])
    add(program);
  return program;
}

function addInit(program: Command): void {
  define(program, "init", "Write a small working game into the current folder. Overwrites nothing.", {
    flags: [jsonFlag()],
    examples: ["init", "init --json"],
  }).action(async (flags: InitFlags) => (await import("./commands/init.js")).init(flags));
}

function addDev(program: Command): void {
  define(program, "dev", "Run a control plane and room hosts on this machine, and serve the game's page.", {
    argument: gameArgument("the current folder"),
    flags: [
      flag("--port <port>", "Port of the page and the API; 0 picks a free one", port, DEFAULT_PORT),
      flag("--hosts <count>", "How many hosts to keep running", wholeNumber(1, 64), 2),
      capacityFlag(),
      flag("--inspect [port]", "Run one host, and let a debugger attach to it on this port", port)
        .preset(String(DEFAULT_INSPECTOR_PORT))
        .conflicts("hosts"),
      flag("--gateway", "Send players through a gateway"),
      flag("--latency <ms>", "Add this much to each round trip to a host", wholeNumber(0, 2000)),
      flag("--jitter <ms>", "Make each packet up to this much early or late", wholeNumber(0, 1000)),
      flag(
        "--loss <percent>",
        "Lose this share of packets each way; on WebSocket they come late",
        percentage,
      ),
      flag("--replay <room|file>", "In place of matches, show this recording to the game's page").conflicts([
        "gateway",
        "inspect",
      ]),
      ...redisFlags(),
      ...postgresFlags(),
      flag(
        "--archive <folder>",
        "Where ratings, results and recordings are kept, or none; if absent, .matchfleet beside the game, or none with --redis",
      ),
      flag("--admin-key <key>", "The operator's key; a fixed development key if absent"),
      ...studioFlags(),
      configFlag("matchfleet.yaml beside the game"),
      logLevelFlag("warn"),
    ],
    examples: [
      "dev",
      "dev ./my-game --hosts 3 --port 0",
      "dev --inspect",
      "dev --redis redis://127.0.0.1:6379",
    ],
  }).action(async (game: string | undefined, flags: DevFlags) => {
    await (await import("./commands/dev.js")).dev(chosenGame(game), flags);
  });
}

function addHost(program: Command): void {
  define(program, "host", "Run a room host. On SIGTERM it moves its rooms to other hosts, then exits.", {
    argument: gameArgument("the current folder"),
    flags: [
      controlPlaneFlag(),
      flag("--host-key <key>", "The key that the control plane expects of hosts"),
      flag(
        "--host-token-file <file>",
        "A token to present in place of a key, read again for each link",
      ).conflicts("hostKey"),
      flag("--agones", "Run as an Agones GameServer, and take its name").conflicts("id"),
      flag("--id <name>", "The host's name, unique in the fleet; generated if absent"),
      flag("--port <port>", "Port for players; 0 picks a free one", port, 0),
      bindFlag(),
      flag(
        "--public-url <url>",
        "Where players reach this host, if not at its own address",
        url("ws", "wss"),
      ),
      flag(
        "--peer-port <port>",
        "Port for other hosts' journals; keep it private. 0 picks a free one",
        port,
        0,
      ),
      flag(
        "--peer-url <url>",
        "Where other hosts reach that port, if not at its own address",
        url("ws", "wss"),
      ),
      flag("--node <name>", "The machine that it runs on, so that its rooms' standbys are on others"),
      flag("--metrics-port <port>", "Port for metrics and health checks", port),
      capacityFlag(),
      flag("--build-version <version>", "The build's name; a hash of the game's files if absent"),
      configFlag("matchfleet.yaml beside the game"),
      logLevelFlag("info"),
    ],
    examples: [
      'host ./my-game --host-key "$HOST_KEY"',
      "host game.js --control-plane http://10.0.0.5:7701,http://10.0.0.6:7701 \\\n      --bind 0.0.0.0 --port 7800 --public-url wss://host-1.example.com",
    ],
  }).action(async (game: string | undefined, flags: HostFlags) => {
    await (await import("./commands/host.js")).host(chosenGame(game), flags);
  });
}

function addControlPlane(program: Command): void {
  define(program, "control-plane", "Run the API, matchmaking and placement. Replicas share one Redis.", {
    flags: [
      flag("--port <port>", "Port for players and operators; 0 picks a free one", port, DEFAULT_PORT),
      flag(
        "--internal-port <port>",
        "Port for hosts and gateways; keep it private",
        port,
        DEFAULT_INTERNAL_PORT,
      ),
      bindFlag(),
      ...redisFlags(),
      ...postgresFlags(),
      flag("--admin-key <key>", "The operator's key; required"),
      flag("--host-key <key>", "The key that hosts present; required without --fleet"),
      flag(
        "--fleet <name>",
        "Run the fleet controller for this Agones Fleet, and admit only its pods",
      ).conflicts("hostKey"),
      flag("--gateway-url <url>", "Send players to the gateways at this URL, not to hosts", url("wss", "ws")),
      flag("--gateway-key <key>", "The key that gateways present; with --fleet they need none").conflicts(
        "fleet",
      ),
      flag("--namespace <name>", "The Fleet's namespace"),
      flag("--region-keys <folder>", "Admit regions' agents by the keys in the files that have their names"),
      flag("--signing-secret <secret>", "Signs tokens; 32 characters or more").conflicts("signingSecretFile"),
      flag("--signing-secret-file <file>", "Signing secrets, one per line, read again every second"),
      flag("--guests", "Let anyone sign in as a guest"),
      ...studioFlags(),
      configFlag("the default settings"),
      logLevelFlag("info"),
    ],
    examples: [
      'control-plane --guests --admin-key "$ADMIN_KEY" --host-key "$HOST_KEY"',
      "control-plane --bind 0.0.0.0 --config matchfleet.yaml \\\n      --redis redis://redis:6379 --signing-secret-file /run/secrets/signing",
    ],
  }).action(async (flags: ControlPlaneFlags) => {
    await (await import("./commands/control-plane.js")).controlPlane(flags);
  });
}

function addGateway(program: Command): void {
  define(
    program,
    "gateway",
    "Run a gateway. On SIGTERM it hands its players to other gateways, then exits.",
    {
      flags: [
        controlPlaneFlag(),
        flag("--gateway-key <key>", "The key that the control plane expects of gateways"),
        flag(
          "--gateway-token-file <file>",
          "A token to present in place of a key, read again for each link",
        ).conflicts("gatewayKey"),
        flag("--id <name>", "The gateway's name; generated if absent"),
        flag("--port <port>", "Port for players; 0 picks a free one", port, DEFAULT_GATEWAY_PORT),
        bindFlag(),
        flag("--tls-cert <file>", "End TLS here, with this PEM certificate; read again every second"),
        flag("--tls-key <file>", "The certificate's key"),
        flag("--metrics-port <port>", "Port for metrics, health and readiness checks", port),
        configFlag("the default settings"),
        logLevelFlag("info"),
      ],
      examples: [
        'gateway --gateway-key "$GATEWAY_KEY"',
        "gateway --control-plane http://10.0.0.5:7701 --bind 0.0.0.0 --port 443 \\\n      --tls-cert tls.crt --tls-key tls.key",
      ],
    },
  ).action(async (flags: GatewayFlags) => (await import("./commands/gateway.js")).gateway(flags));
}

function addAgent(program: Command): void {
  define(program, "agent", "Join a further Kubernetes cluster to a control plane, as a region.", {
    flags: [
      flag("--region <name>", "The region's name").makeOptionMandatory(),
      flag("--region-key <key>", "The key that the control plane has for the region; required"),
      flag(
        "--control-plane <url>",
        "The URL of the control plane's API",
        url("https", "http"),
      ).makeOptionMandatory(),
      flag(
        "--fleet <name>",
        "The Agones Fleet, whose name begins with the region's and a hyphen",
      ).makeOptionMandatory(),
      flag("--namespace <name>", "The Fleet's namespace"),
      flag(
        "--port <port>",
        "Port for the cluster's hosts and gateways; keep it private",
        port,
        DEFAULT_INTERNAL_PORT,
      ),
      bindFlag(),
      flag("--metrics-port <port>", "Port for metrics, health and readiness checks", port),
      configFlag("the default settings"),
      logLevelFlag("info"),
    ],
    examples: [
      "agent --region eu --control-plane https://play.example.com \\\n      --fleet eu-matchfleet --namespace matchfleet",
    ],
  }).action(async (flags: AgentFlags) => (await import("./commands/agent.js")).agent(flags));
}

function operatorFlags(): Option[] {
  return [urlFlag(), adminKeyFlag(), jsonFlag()];
}

function addOperatorCommands(program: Command): void {
  define(program, "status", SUMMARIES.status, {
    flags: operatorFlags(),
    examples: ["status", "status --url https://play.example.com --json"],
  }).action(async (flags: OperatorFlags) => (await import("./commands/operator.js")).status(flags));

  define(program, "drain", SUMMARIES.drain, {
    argument: hostArgument(),
    flags: [...operatorFlags(), ...drainFlags()],
    examples: ["drain host-1", "drain host-1 --wait --timeout 60", "drain --region eu --wait"],
  }).action(async (id: string | undefined, flags: DrainFlags) =>
    (await import("./commands/operator.js")).drain(id, flags),
  );

  define(program, "undrain", SUMMARIES.undrain, {
    argument: hostArgument(),
    flags: [...operatorFlags(), ...drainFlags({ canWait: false })],
    examples: ["undrain host-1", "undrain --region eu"],
  }).action(async (id: string | undefined, flags: OperatorFlags) => {
    await (await import("./commands/operator.js")).undrain(id, flags);
  });

  define(program, "rollout", SUMMARIES.rollout, {
    argument: rolloutArgument(),
    flags: [...operatorFlags(), ...rolloutFlags()],
    examples: ["rollout --watch", "rollout abort", "rollout resume --watch"],
  }).action(async (command: RolloutCommand | undefined, flags: RolloutFlags) => {
    await (await import("./commands/operator.js")).rollout(command, flags);
  });
}

function addContract(program: Command): void {
  const load = (): Promise<typeof import("./commands/contract.js")> => import("./commands/contract.js");
  const group = program
    .command("contract")
    .description("Export, check, add and retire contracts: what a game's clients know of it.")
    .addHelpText("after", examples(program.name(), ["contract export", "contract help check"]))
    .hook("preSubcommand", (_, command) => tidyEnvironment(command, process.env));

  define(group, "export", "Print the game's contract as JSON.", {
    argument: gameArgument("the current folder"),
    flags: [],
    examples: ["contract export > contracts/1.4.json"],
  }).action(async (game: string | undefined) => (await load()).exportContract(chosenGame(game)));

  const check = "Say what the game would do to existing clients. Exits 0 if safe, 6 if lossy, 1 if breaking.";
  define(group, "check", check, {
    argument: new Argument("[file]", "The clients' contract, from contract export"),
    flags: [
      flag(
        "--url <url>",
        "In place of a file, check the contracts that this control plane serves",
        url("http", "https"),
      ),
      adminKeyFlag(),
      flag("--game <path>", "The game's file or folder; the current folder if absent"),
      flag("--allow-lossy", "Exit 0 for lossy changes too"),
      jsonFlag(),
    ],
    examples: [
      "contract check contracts/1.4.json",
      "contract check --url https://play.example.com --allow-lossy",
    ],
  }).action(async (file: string | undefined, flags: CheckFlags, command: Command) => {
    if (file !== undefined && command.getOptionValueSource("url") === "cli")
      command.error("error: give a contract's file or --url, not both");
    await (await load()).checkContracts(file, flags);
  });

  define(group, "add", "Serve the clients of a contract that no host has reported, or that was retired.", {
    argument: new Argument("<file>", "From contract export"),
    flags: operatorFlags(),
    examples: ["contract add contracts/1.4.json"],
  }).action(async (file: string, flags: OperatorFlags) => (await load()).addContract(file, flags));

  define(group, "retire", "Give a contract's clients no new matches. They finish those that they are in.", {
    argument: new Argument("<id>", "A contract's id, as shown by status"),
    flags: operatorFlags(),
    examples: ["contract retire 49b27cb5248649fc"],
  }).action(async (id: string, flags: OperatorFlags) => (await load()).retireContract(id, flags));
}

function addGenerate(program: Command): void {
  define(
    program,
    "generate",
    "Write a game's typed inputs, views, commands and events for an engine's SDK.",
    {
      argument: gameArgument("the current folder"),
      // These have no variables: MATCHFLEET_NAMESPACE names a namespace of Kubernetes.
      flags: [
        new Option("--lang <name>", "The SDK's language")
          .choices(Object.keys(LANGUAGES))
          .makeOptionMandatory(),
        new Option("--out <file>", "The file to write; standard output if absent"),
        new Option("--namespace <name>", "The code's namespace; from the game's name if absent").argParser(
          codeNamespace,
        ),
        new Option("--contract <file>", "In place of a game, a file from contract export"),
      ],
      examples: [
        "generate --lang csharp --out Assets/Game.cs",
        "generate --lang cpp --contract contracts/1.4.json --namespace studio::game",
      ],
    },
  ).action(async (game: string | undefined, flags: GenerateFlags, command: Command) => {
    if (game !== undefined && flags.contract !== undefined)
      command.error("error: give a game or --contract, not both");
    await (await import("./commands/generate.js")).generate(chosenGame(game), flags);
  });
}

function codeNamespace(text: string): string {
  if (/^[A-Za-z_]\w*((\.|::)[A-Za-z_]\w*)*$/.test(text)) return text;
  throw new InvalidArgumentError('Give identifiers joined by "." or "::".');
}

function addLoad(program: Command): void {
  define(program, "load", "Play with many guests at once, and report disconnects, lost inputs and pauses.", {
    argument: gameArgument("the current folder's game, else the arena example"),
    flags: [
      urlFlag(),
      flag("--players <count>", "How many players", wholeNumber(1, 10_000), 100),
      flag("--seconds <seconds>", "How long they play, after the ramp-up", wholeNumber(1, 86_400), 30),
      flag("--playlist <name>", "The playlist that they queue for").default("duel"),
      flag("--transport <name>", "How they reach hosts").choices(["ws", "udp"]).default("ws"),
      flag("--strict", "Exit 1 on any disconnect, lost input or lost match, or if a player never played"),
      jsonFlag(),
    ],
    examples: ["load --players 400 --seconds 60", "load ./my-game --playlist squad --json > report.json"],
  }).action(async (game: string | undefined, flags: LoadFlags) => {
    await (await import("./commands/load.js")).load(chosenGame(game), flags);
  });
}

function addReplay(program: Command): void {
  const step = wholeNumber(0, Number.MAX_SAFE_INTEGER);
  define(
    program,
    "replay",
    "Run a recorded room again. Exits 1 if it fails, ends otherwise, or needs another build.",
    {
      argument: new Argument("<room|file>", "A room's id, or a recording's file"),
      flags: [
        flag(
          "--game <path>",
          "The game's file or folder; the current folder if absent. Repeat it for each build",
        ).argParser((path, earlier: string[] | undefined) => [...(earlier ?? []), path]),
        flag("--step <number>", "Print the state after this step, or after the last", (text) =>
          text === "last" ? text : step(text),
        ),
        flag("--force", "Replay it on a build that it was not recorded with, as to try a fix"),
        flag(
          "--inspect [port]",
          "Wait for a debugger, and stop ahead of --step or of the failure",
          port,
        ).preset(String(DEFAULT_INSPECTOR_PORT)),
        flag("--save <file>", "Only save the recording").conflicts(["step", "inspect", "force"]),
        ...operatorFlags(),
      ],
      examples: [
        "replay 5f9cfd280baf7268c008",
        "replay 5f9cfd280baf7268c008 --url https://play.example.com --save bug.mfrec",
        "replay bug.mfrec --step 1200 --json",
        "replay bug.mfrec --game ../v1 --game ../v2 --inspect",
      ],
    },
  ).action(async (source: string, flags: ReplayFlags) => {
    await (await import("./commands/replay.js")).replay(source, flags);
  });
}

function gameArgument(fallback: string): Argument {
  return new Argument("[game]", `A game's file or folder (default: ${fallback}, env: MATCHFLEET_GAME)`);
}

function chosenGame(argument: string | undefined): string | undefined {
  return argument ?? (process.env.MATCHFLEET_GAME || undefined);
}

function redisFlags(): Option[] {
  return [
    flag("--redis <url>", "Keep state in this Redis instead of in memory"),
    flag("--redis-password <password>", "Redis's password, if the URL has none"),
    flag("--redis-prefix <prefix>", "Starts every Redis key, so that fleets can share a server").default(
      "matchfleet",
    ),
  ];
}

function postgresFlags(): Option[] {
  return [
    flag("--postgres <url>", "Keep ratings, results and recordings in this PostgreSQL database"),
    flag("--postgres-password <password>", "Its password, if the URL has none"),
  ];
}

function controlPlaneFlag(): Option {
  return flag(
    "--control-plane <urls>",
    "Internal URLs of the control plane, separated by commas",
    listOf(url("http", "https", "ws", "wss")),
    [`http://${LOOPBACK}:${DEFAULT_INTERNAL_PORT}`],
  );
}

function urlFlag(): Option {
  return flag(
    "--url <url>",
    "The control plane's URL",
    url("http", "https"),
    `http://${LOOPBACK}:${DEFAULT_PORT}`,
  );
}

function adminKeyFlag(): Option {
  return flag("--admin-key <key>", "The operator's key; for a loopback URL, the development key if absent");
}

function bindFlag(): Option {
  return flag("--bind <address>", "The address to listen on; 0.0.0.0 for all").default(LOOPBACK);
}

function capacityFlag(): Option {
  return flag(
    "--capacity <load>",
    "The load that a host takes, in place of host.capacity",
    wholeNumber(1, 10_000),
  );
}

function configFlag(fallback: string): Option {
  return flag("--config <file>", `The configuration file; ${fallback} if absent`);
}

function logLevelFlag(initial: string): Option {
  return flag("--log-level <level>", "The least severe level to log").choices(LOG_LEVELS).default(initial);
}
