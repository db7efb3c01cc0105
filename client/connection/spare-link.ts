import type { CancelTimer } from "../../protocol/clock.js";
import type { Environment } from "../core/environment.js";
import { Link } from "./link.js";

const UNUSED_MS = 4000;

/** A socket that is opened before it is needed, and closed if it never is. */
export class SpareLink {
  private link: Link | undefined;
  private cancelExpiry: CancelTimer | undefined;

  constructor(private readonly environment: Environment) {}

  /** Keeps the one that it has, if that leads to `url`. */
  open(url: string): Link {
    if (this.link?.url === url && this.link.state !== "closed") return this.link;
    const link = this.take(url);
    this.link = link;
    this.cancelExpiry = this.environment.clock.after(UNUSED_MS, () => this.discard());
    return link;
  }

  /** The spare if it leads to `url` and is still alive, else a new link. */
  take(url: string, token?: string): Link {
    const usable = this.link?.url === url && this.link.state !== "closed" ? this.link : undefined;
    if (usable) this.link = undefined;
    this.discard();
    return usable ?? new Link(this.environment, url, token);
  }

  discard(): void {
    this.cancelExpiry?.();
    this.link?.close();
    this.link = undefined;
  }
}
