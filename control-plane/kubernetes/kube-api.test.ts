import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { scratchFolder } from "../../test/support/scratch-folder.js";
import { loadKubeConfig } from "./kube-api.js";

const kubeconfig = (name, current = "test") =>
  JSON.stringify({
    clusters: [{ name: "test", cluster: { server: `https://${name}.invalid` } }],
    users: [{ name: "test", user: {} }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": current,
  });

function homeWith(files) {
  const home = scratchFolder(files);
  vi.stubEnv("HOME", home);
  vi.stubEnv("KUBECONFIG", undefined);
  vi.stubEnv("KUBERNETES_SERVICE_HOST", undefined);
  return home;
}
afterEach(() => vi.unstubAllEnvs());

test("with no kubeconfig it refuses, rather than guess at an address", () => {
  homeWith({});
  expect(() => loadKubeConfig(undefined)).toThrow("There is no Kubernetes cluster to use");
});

test("takes the given file, then KUBECONFIG, then the one at home", () => {
  const home = homeWith({
    given: kubeconfig("given"),
    named: kubeconfig("named"),
    ".kube/config": kubeconfig("home"),
  });
  const server = (file) => loadKubeConfig(file).getCurrentCluster().server;
  expect(server(undefined)).toBe("https://home.invalid");
  vi.stubEnv("KUBECONFIG", join(home, "named"));
  expect(server(undefined)).toBe("https://named.invalid");
  expect(server(join(home, "given"))).toBe("https://given.invalid");
});

test.each([
  ["missing", /Cannot read the kubeconfig .*missing: ENOENT/],
  ["empty", /Cannot read the kubeconfig .*empty/],
  ["broken", /^Cannot read the kubeconfig .*broken: [^\n]*$/],
  ["contextless", /There is no Kubernetes cluster/],
])("refuses a KUBECONFIG that is %s", (name, message) => {
  const home = homeWith({ empty: "", broken: "token: secret\n  : [", contextless: kubeconfig("any", "") });
  vi.stubEnv("KUBECONFIG", join(home, name));
  expect(() => loadKubeConfig(undefined)).toThrow(message);
});
