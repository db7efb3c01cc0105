/** How to start a program that plays one player through an SDK. See docs/contributing/engines.md. */
export interface Driver {
  /** Heads the titles of its tests. */
  readonly name: string;
  readonly command: string;
  readonly args: string[];
  readonly env?: Record<string, string>;
  readonly speaksUdp: boolean;
}
