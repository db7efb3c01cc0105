import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { causeOf, Failure } from "../core/failure.js";
import { LOOPBACK } from "../core/loopback.js";

/** The debugger's one port, which leads to the inspector of the newest host. Node's own stays with its process. */
export class InspectorPort {
  private readonly server = createServer({ noDelay: true }, (socket) => this.forward(socket));
  private readonly sockets = new Set<Socket>();
  /** The inspector ports of the hosts that are running, oldest first. */
  private targets: number[] = [];

  /** Opens the port, which lasts as long as the process. */
  static async open(port: number): Promise<InspectorPort> {
    const opened = new InspectorPort();
    await once(opened.server.listen(port, LOOPBACK), "listening").catch((error: unknown) => {
      throw new Failure(`--inspect cannot use port ${port}: ${causeOf(error)}`);
    });
    return opened;
  }

  get address(): string {
    return `${LOOPBACK}:${(this.server.address() as AddressInfo).port}`;
  }

  /** Detaches the debugger, so that it attaches to the new host, and an old one at a breakpoint can be drained. */
  follow(port: number, exited: Promise<unknown>): void {
    for (const socket of this.sockets) socket.destroy();
    this.targets.push(port);
    void exited.then(() => (this.targets = this.targets.filter((target) => target !== port)));
  }

  private forward(socket: Socket): void {
    const port = this.targets.at(-1);
    if (port === undefined) return void socket.destroy();
    const inspector = connect({ port, host: LOOPBACK, noDelay: true });
    this.sockets.add(socket);
    socket.pipe(inspector).pipe(socket);
    inspector.on("error", () => socket.destroy());
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      this.sockets.delete(socket);
      inspector.destroy();
    });
  }
}
