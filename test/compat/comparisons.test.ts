import { describe, expect } from "vitest";
import { releases } from "./installation.js";
import { lostMetrics } from "./metrics.js";
import { typeBreaks, upgradeProject } from "./project.js";
import { test } from "./sandbox.js";
import { schemaBreaks, type Schema } from "./schemas.js";
import { Shape } from "./shapes.js";

// While nothing is broken, the other files would pass with comparisons that never find anything.
describe("the comparisons find breaks, and allow growth", () => {
  test("in stored shapes", () => {
    const before = Shape.of([{ at: 1, old: true, members: [{ team: 0 }], owner: { id: "a" } }]);
    const after = Shape.of([
      { at: "1", fresh: true, members: [{ side: 0 }], owner: null },
      { at: "2", fresh: true, members: [], owner: null, sometimes: 1 },
    ]);
    expect(before.changesIn(after, "room")).toEqual([
      "room.at was number, and is now string",
      "room.old is no longer written",
      "room.members[].team is no longer written",
      "room.members[].side is new",
      "room.fresh is new",
    ]);
  });

  test("in schemas", () => {
    const code = (...codes: string[]): Schema => ({
      anyOf: codes.map((each) => ({ type: "string", enum: [each] })),
    });
    const before: Schema = {
      required: ["id"],
      properties: { id: { type: "string", maxLength: 8 }, code: code("full", "gone"), old: {} },
    };
    const after: Schema = {
      required: ["fresh"],
      properties: { id: { type: ["string", "null"], maxLength: 4 }, code: code("full", "late"), fresh: {} },
    };
    const either = ['it.code can no longer be "gone"', "it.old is gone"];
    expect(schemaBreaks(before, after, "input", "it")).toEqual([
      "it.fresh is now required",
      "it.id now has the maxLength 4",
      ...either,
    ]);
    expect(schemaBreaks(before, after, "output", "it")).toEqual([
      "it.id may now be absent",
      "it.id can now be of type null",
      ...either,
    ]);
  });

  test("in metrics", () => {
    const before = '# TYPE a counter\na{code="x"} 1\n\n# TYPE b gauge\nb 1\n\n# TYPE c gauge\nc 1\n';
    const after = '# TYPE a counter\na{cause="x"} 1\n\n# TYPE b counter\nb 1\n\n# TYPE d gauge\nd 1\n';
    expect(lostMetrics(before, after)).toEqual([
      "the metric a has lost the label code",
      "the metric b was a gauge, and is now a counter",
      "the metric c is gone",
    ]);
  });

  test("in types", async ({ sandbox }) => {
    upgradeProject(sandbox, releases[0]!);
    sandbox.write(
      "checks/old.ts",
      `export declare class Client {
        private secret: number;
        constructor(options: { url: string; token?: string; storage?: object });
        queue(playlist: string): Promise<{ id: string; code: "full" | "gone" }>;
        on(listener: (event: { tick: number }) => void): void;
      }`,
    );
    sandbox.write(
      "checks/new.ts",
      `export declare class Client {
        private secret: string;
        constructor(options: { url: string; token?: string | (() => string); extra?: number });
        queue(playlist: string, region: string): Promise<{ id?: string; code: "full" | "late"; seat: number }>;
        on(listener: (event: { step: number }) => void): void;
        leave(): void;
      }`,
    );
    const breaks = await typeBreaks(sandbox, releases[0]!, [{ before: "./old.js", after: "./new.js" }]);
    expect(breaks.map((text) => text.replace("./new.js.", "")).sort()).toEqual([
      "Client().on.arguments.0.arguments.0.tick is gone",
      "Client().queue().code can no longer be gone",
      "Client().queue().id may now be absent",
      "Client().queue.arguments.1 is now required",
      "Client.arguments.0.storage is gone",
    ]);
  });
});
