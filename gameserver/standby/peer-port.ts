import { createServer, type Server } from "node:http";
import type { JoinTokenVerifier } from "../../runtime/join-token.js";
import { refuseUpgrade } from "../../runtime/refuse-upgrade.js";
import type { RelayChannel } from "../../runtime/relay/records.js";
import { dialHost, divertByPass } from "../../runtime/relay/relay-socket.js";
import { PEER_PROTOCOL } from "./peer-records.js";

export function dialPeer(url: string, pass: string): Promise<RelayChannel> {
  return dialHost(url, pass, PEER_PROTOCOL);
}

/** The port on which a host takes other hosts' journals. Only a pass that names it as a standby opens a connection. */
export function createPeerServer(
  hostId: string,
  verifier: JoinTokenVerifier,
  accept: (channel: RelayChannel, owner: string) => void,
): Server {
  const ownerOf = async (pass: string): Promise<string> => {
    const { standby, owner } = await verifier.verifyStandbyPass(pass);
    if (standby !== hostId) throw new Error("The pass is for another host.");
    return owner;
  };
  const divert = divertByPass(PEER_PROTOCOL, ownerOf, accept);
  return createServer((_request, response) => {
    response.writeHead(426).end("This port takes only journals from Matchfleet hosts.\n");
  }).on("upgrade", (request, stream, head) => {
    if (divert(request, stream, head)) return;
    stream.on("error", () => stream.destroy());
    refuseUpgrade(stream, "404 Not Found");
  });
}
