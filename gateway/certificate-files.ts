import { readFileSync } from "node:fs";
import { createSecureContext } from "node:tls";
import { messageOf } from "../protocol/errors.js";
import type { Logger } from "../runtime/logger.js";
import type { Certificate } from "../runtime/sockets/websocket.js";

export interface CertificatePaths {
  readonly certFile: string;
  readonly keyFile: string;
}

/** A certificate and its key on disk. They are compared by content, since Kubernetes swaps links. */
export class CertificateFiles {
  current: Certificate;
  private complaint = "";

  /** Throws a TypeError if the files are not a usable pair. */
  constructor(
    private readonly paths: CertificatePaths,
    private readonly logger: Logger,
  ) {
    this.current = this.read();
  }

  /** Says whether `current` has changed. A pair that is not usable, or half written, changes nothing. */
  reload(): boolean {
    try {
      const before = this.current;
      this.current = this.read(before);
      this.complaint = "";
      return this.current !== before;
    } catch (error) {
      const cause = messageOf(error);
      if (cause !== this.complaint) this.logger.warn({ cause }, "keeping the certificate in use");
      this.complaint = cause;
      return false;
    }
  }

  private read(known?: Certificate): Certificate {
    const { certFile, keyFile } = this.paths;
    try {
      const found = { cert: readFileSync(certFile), key: readFileSync(keyFile) };
      if (known?.cert.equals(found.cert) && known.key.equals(found.key)) return known;
      if (found.cert.length === 0 || found.key.length === 0) throw new Error("a file is empty");
      createSecureContext(found);
      return found;
    } catch (error) {
      const cause = messageOf(error);
      throw new TypeError(`${certFile} and ${keyFile} are not a PEM certificate and its key: ${cause}`);
    }
  }
}
