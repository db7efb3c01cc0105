import type { CancelTimer } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/errors.js";
import { copyJson } from "../checks/copy-json.js";
import type { HostContext } from "../core/context.js";
import type { GameBuild } from "../rooms/game-build.js";
import type { JobRequest } from "../rooms/room-data.js";
import type { JobResult } from "../rooms/journal.js";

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
  /** Called whenever the last job in flight has ended. */
  onIdle = (): void => {};
  private readonly running = new Map<string, { controller: AbortController; cancelTimer: CancelTimer }>();

  /** `runAsRoom` calls what may run the game's code. */
  constructor(
    private readonly context: Pick<HostContext, "clock" | "build" | "settings">,
    private readonly runAsRoom: (action: () => void) => void,
    private readonly deliver: (job: JobRequest, result: JobResult) => void,
  ) {}

  get isBusy(): boolean {
    return this.running.size > 0;
  }

  start(job: JobRequest): void {
    const { clock, settings, build } = this.context;
    const { jobSeconds, maxDataBytes } = settings.rooms;
    const controller = new AbortController();
    const cancelTimer = clock.after(jobSeconds * 1000, () => {
      this.finish(job, { ok: false, error: `The job took longer than ${jobSeconds} s.` });
      this.runAsRoom(() => controller.abort());
    });
    this.running.set(job.key, { controller, cancelTimer });
    let outcome: Promise<JobResult> = Promise.resolve({ ok: false, error: "The job did not return." });
    this.runAsRoom(() => {
      outcome = runJob(build, job, controller.signal, maxDataBytes);
    });
    void outcome.then((result) => this.finish(job, result));
  }

  abortAll(): void {
    const jobs = [...this.running.values()];
    this.running.clear();
    for (const { controller, cancelTimer } of jobs) {
      cancelTimer();
      this.runAsRoom(() => controller.abort());
    }
  }

  private finish(job: JobRequest, result: JobResult): void {
    this.running.get(job.key)?.cancelTimer();
    if (!this.running.delete(job.key)) return;
    this.deliver(job, result);
    if (!this.isBusy) this.onIdle();
  }
}
