import { exec } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { input } from "./inputs.js";
import { installedRelease } from "./installed.fixture.js";
import { PLAYERS, whilePlaying } from "./play.js";

const killNode = input("MATCHFLEET_TEST_KILL_NODE");
const release = installedRelease();
/** Kubernetes takes about 50 s to notice, and until then sends pods and requests to the dead node. */
const NOTICED = { timeout: 150_000 };

test("a node dies without notice: every match goes on, and the fleet replaces its hosts", async () => {
  await release.stockNode();
  // How long the matches pause depends on which spares and replicas die with the node.
  console.log(await release.namespace.kubectl("get", "gameservers,pods", "--output=wide"));
  const doomed = (await release.servers())
    .filter(({ node }) => node === release.node)
    .map(({ name }) => name);
  const playersOn = (hosts) => hosts.reduce((sum, { players }) => sum + players, 0);
  const survivors = async () => (await release.admin.hosts()).filter(({ id }) => !doomed.includes(id));

  let struck;
  const played = await whilePlaying(release, async () => {
    struck = PLAYERS - playersOn(await survivors());
    await promisify(exec)(killNode);
    await expect.poll(async () => playersOn(await survivors()), NOTICED).toBe(PLAYERS);
  });
  expect(struck).toBeGreaterThan(0);
  expect(played).toMatchObject({ players: PLAYERS, matchesLost: 0, matchesFinished: 0, rewinds: struck });

  const spares = async () =>
    (await release.servers()).filter(({ state, node }) => state === "Ready" && node !== release.node);
  await expect.poll(spares, NOTICED).toHaveLength(2);
});
