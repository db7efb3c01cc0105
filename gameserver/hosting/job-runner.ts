import type { CancelTimer } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/errors.js";
import { copyJson } from "../rooms/copy-json.js";
import type { JobRequest } from "../rooms/room-data.js";
import type { JobResult } from "../rooms/room.js";
import type { GameBuild } from "../rooms/game-build.js";
import type { HostContext } from "./context.js";

/** Never rejects. */
export async function runJob(
  { game }: GameBuild,
  { key, name, args }: JobRequest,
  signal: AbortSignal,
  maxValueBytes: number,
): Promise<JobResult> {
  try {
    const job = game.jobs?.[name];
    if (!job) throw new Error(`This build has no job named "${name}".`);
    // A copy, because the arguments must be the same if the job runs again after a move.
    const value = await job(structuredClone(args) as never, { key, signal });
    const what = `The value of the job "${name}"`;
    const { copy, warnings } = copyJson(value, { what, root: "value", maxBytes: maxValueBytes });
    return { ok: true, value: copy, warnings };
  } catch (error) {
    return { ok: false, error: messageOf(error) };
  }
}

/** Runs one room's jobs. Each gets one outcome, unless it is aborted first. */
export class JobRunner {
  private readonly running = new Map<string, { controller: AbortController; cancelTimer: CancelTimer }>();

  constructor(
    private readonly context: HostContext,
    private readonly deliver: (key: string, result: JobResult) => void,
  ) {}

  start(job: JobRequest): void {
    const { clock, settings, build } = this.context;
    const { jobSeconds, maxDataBytes } = settings.rooms;
    const controller = new AbortController();
    const cancelTimer = clock.after(jobSeconds * 1000, () => {
      this.finish(job.key, { ok: false, error: `The job took longer than ${jobSeconds} s.` });
      controller.abort();
    });
    this.running.set(job.key, { controller, cancelTimer });
    void runJob(build, job, controller.signal, maxDataBytes).then((result) => this.finish(job.key, result));
  }

  abortAll(): void {
    for (const { controller, cancelTimer } of this.running.values()) {
      cancelTimer();
      controller.abort();
    }
    this.running.clear();
  }

  private finish(key: string, result: JobResult): void {
    this.running.get(key)?.cancelTimer();
    if (this.running.delete(key)) this.deliver(key, result);
  }
}
