import { ON_KUBERNETES, type Dashboard, type Figure } from "../grafana.js";
import { GIVEN_UP } from "../promql.js";
import {
  max,
  medianAndTail,
  metric,
  overRange,
  perMinute,
  perSecond,
  quantile,
  rate,
  sinceBirth,
  sum,
  total,
  worstHosts,
} from "../queries.js";

const arrivals = (kind: string, ...matchers: string[]): string =>
  metric("arrivals_total", `kind="${kind}"`, ...matchers);
const handovers = (kind: string): string => metric("handover_seconds_bucket", `kind="${kind}"`);
const pauses = (side: string): string => metric("host_move_pause_seconds_bucket", `side="${side}"`);

export const MATCHES_LOST: Figure = {
  title: "Matches lost",
  description:
    "In this time range: matches that could not be restored, that a drain closed, or in which the game threw.",
  unit: "count",
  expr: total(metric("matches_lost_total")),
  alarmAt: 1,
};

export const DEPLOYS: Dashboard = {
  name: "deploys",
  title: "Deploys and recovery",
  description: "What a deploy, a drain or a crash is costing players, and how far it has come.",
  figures: [
    MATCHES_LOST,
    {
      title: "Matches rewound",
      description:
        "Restored from a checkpoint after a crash, with no standby to take over, in this time range. A deploy should cause none.",
      unit: "count",
      expr: total(metric("rewinds_total")),
      warnAt: 1,
    },
    {
      title: "Matches taken over",
      description: "Continued by a standby after a crash, in this time range.",
      unit: "count",
      expr: total(arrivals("takeover", 'outcome="committed"')),
    },
    {
      title: "Unprotected rooms",
      description: "A crash of their host would now rewind them. New rooms count for a moment.",
      unit: "count",
      expr: sum(metric("fleet_unprotected_rooms")),
    },
    {
      title: "Rooms without a host",
      description: "Their players see a frozen match now. After fleet.restoreSeconds they are voided.",
      unit: "count",
      expr: sum(metric("fleet_parked_rooms")),
      alarmAt: 1,
    },
    {
      title: "Move pause, p99",
      description:
        "In this time range: the p99 of the handover plus the p99 of the wait for players on the new host.",
      unit: "seconds",
      expr: `${quantile(0.99, overRange(handovers("move")))} + ${quantile(0.99, sinceBirth(pauses("target"), "$__range"))}`,
      warnAt: 0.5,
      alarmAt: 2,
    },
    {
      title: "Rooms moved",
      description: "From one running host to another, in this time range.",
      unit: "count",
      expr: total(arrivals("move", 'outcome="committed"')),
    },
    {
      title: "Rooms left to move",
      description: "On hosts that are draining, or waiting to.",
      unit: "count",
      expr: sum(metric("fleet_rooms_to_move")),
    },
  ],
  sections: [
    {
      title: "Builds side by side",
      graphs: [
        {
          title: "Rooms by build",
          description: "A deploy is done for players when only the new build has rooms.",
          unit: "count",
          stacked: true,
          queries: [{ expr: sum(metric("fleet_rooms"), "version"), legend: "{{version}}" }],
        },
        {
          title: "Failed rooms by build",
          description:
            "Since each of the build's present hosts started. In a trial, such a room returns to the old build.",
          unit: "count",
          queries: [{ expr: sum(metric("build_failed_rooms"), "version"), legend: "{{version}}" }],
        },
        {
          title: "Step time by build",
          description:
            "The median for one room. A host that is new, or has few rooms, takes two or three times as long.",
          unit: "seconds",
          queries: [{ expr: max(metric("build_step_seconds"), "version"), legend: "{{version}}" }],
        },
      ],
    },
    {
      title: "Trial",
      graphs: [
        {
          title: "Hosts by build",
          description: "The old build keeps its hosts until the new one has passed its trial.",
          unit: "count",
          stacked: true,
          queries: [{ expr: sum(metric("build_hosts"), "version"), legend: "{{version}}" }],
        },
        {
          title: "Trial's share of rooms",
          description:
            "What the present step gives the new build. Halted is at 100% during a halt, and `rollout` says why.",
          unit: "share",
          queries: [
            { expr: `${sum(metric("rollout_percent"))} / 100`, legend: "step" },
            { expr: sum(metric("rollout_halted")), legend: "halted" },
          ],
        },
        {
          title: "Returns",
          description:
            "Rooms that the old build took back by a replay. Those that it could load count as moves.",
          unit: "perMinute",
          queries: [{ expr: perMinute(arrivals("return", 'outcome="committed"')), legend: "returns" }],
        },
      ],
    },
    {
      title: "Drain progress",
      graphs: [
        {
          title: "Rooms left",
          description: "Rooms that no other host can load stay until their match ends.",
          unit: "count",
          queries: [
            { expr: sum(metric("fleet_rooms_to_move")), legend: "to move" },
            { expr: sum(metric("fleet_parked_rooms")), legend: "without a host" },
          ],
        },
        {
          title: "Drains",
          description: "Hosts on their way out. `matchfleet status` says what blocks a drain.",
          unit: "count",
          queries: [
            {
              expr: sum(metric("fleet_hosts", 'state=~"draining|drained|lost"'), "state"),
              legend: "{{state}}",
            },
            { expr: sum(metric("fleet_blocked_drains")), legend: "blocked" },
          ],
        },
      ],
    },
    {
      title: "Planned moves",
      graphs: [
        {
          title: "Moves",
          description: "A move that is given up leaves the room running where it was.",
          unit: "perMinute",
          queries: [
            { expr: perMinute(arrivals("move", 'outcome="committed"')), legend: "done" },
            { expr: perMinute(arrivals("move", GIVEN_UP), "outcome"), legend: "given up: {{outcome}}" },
          ],
        },
        {
          title: "Move pause by part, p99",
          description:
            "A room is frozen on its old host during the handover, then awaits its players on the new one. A host that exits before its next scrape is missing from frozen.",
          unit: "seconds",
          queries: [
            { expr: quantile(0.99, sinceBirth(pauses("source"), "$__rate_interval")), legend: "frozen" },
            { expr: quantile(0.99, rate(handovers("move"))), legend: "handover" },
            {
              expr: quantile(0.99, sinceBirth(pauses("target"), "$__rate_interval")),
              legend: "awaiting players",
            },
          ],
        },
      ],
    },
    {
      title: "Takeovers",
      graphs: [
        {
          title: "Takeovers and rewinds",
          description:
            "After a crash, a takeover replays the room's journal, and a rewind goes back to its checkpoint.",
          unit: "perMinute",
          queries: [
            { expr: perMinute(arrivals("takeover", 'outcome="committed"')), legend: "takeovers" },
            { expr: perMinute(metric("rewinds_total")), legend: "rewinds" },
          ],
        },
        {
          title: "Takeover pause",
          description:
            "From the last that a standby heard of the room to its first step there. The handover is the part from the decision to the commit.",
          unit: "seconds",
          queries: [
            ...medianAndTail(sinceBirth(metric("host_takeover_pause_seconds_bucket"), "$__rate_interval")),
            { expr: quantile(0.99, rate(handovers("takeover"))), legend: "handover, p99" },
          ],
        },
        {
          title: "Unprotected rooms by cause",
          description:
            "No_standby: no other host suits, or fleet.standbys is 0. Unconfirmed: the standby does not have the room. Nondeterministic: the build failed a replay. Old_release: the host has no journal.",
          unit: "count",
          stacked: true,
          queries: [{ expr: sum(metric("fleet_unprotected_rooms"), "cause"), legend: "{{cause}}" }],
        },
      ],
    },
    {
      title: "Standbys",
      graphs: [
        {
          title: "Standby failures",
          description:
            "Rooms whose standby was too slow or was lost. Their commands' replies wait until it is dropped.",
          unit: "perMinute",
          queries: [{ expr: perMinute(metric("host_standby_failures_total")), legend: "failures" }],
        },
        {
          title: "Bytes kept as a standby",
          description:
            "Other hosts' checkpoints and journals. At host.standby.maxBytes, a host refuses more.",
          unit: "bytes",
          queries: worstHosts(max(metric("host_standby_bytes"), "instance")),
        },
        {
          title: "Bytes sent to standbys",
          description:
            "Journals and checkpoints, from host to host. A cloud may charge for those between zones.",
          unit: "bytesPerSecond",
          queries: [{ expr: perSecond(metric("host_journal_bytes_total")), legend: "sent" }],
        },
        {
          title: "Hosts that failed a replay",
          description:
            "Their build is not deterministic, and gets no standbys. Their logs name the path that differed.",
          unit: "count",
          queries: [{ expr: sum(metric("host_nondeterministic")), legend: "hosts" }],
        },
      ],
    },
    {
      title: "Recoveries",
      graphs: [
        {
          title: "Lost matches by cause",
          description:
            "Unrestored: its host went and no other took it. Forced: it could not move, and time ran out. Failed: the game threw.",
          unit: "perMinute",
          stacked: true,
          queries: [{ expr: perMinute(metric("matches_lost_total"), "cause"), legend: "{{cause}}" }],
        },
        {
          title: "Restores",
          description: "A room that a stopping host saved is restored without a rewind.",
          unit: "perMinute",
          queries: [
            { expr: perMinute(arrivals("restore", 'outcome="committed"')), legend: "done" },
            { expr: perMinute(metric("rewinds_total")), legend: "with a rewind" },
            { expr: perMinute(arrivals("restore", GIVEN_UP)), legend: "given up" },
          ],
        },
        {
          title: "Time without a host",
          description:
            "From the decision to restore a room until a host has it. Noticing a crash takes a few seconds before that.",
          unit: "seconds",
          queries: medianAndTail(rate(handovers("restore"))),
        },
        {
          title: "Reports of silence",
          description:
            "Ask: the other players were asked. Heard: one still hears the room. Dismiss: the report lapsed. Restore: nobody hears it.",
          unit: "perMinute",
          queries: [{ expr: perMinute(metric("silence_reports_total"), "verdict"), legend: "{{verdict}}" }],
        },
      ],
    },
    {
      title: ON_KUBERNETES,
      graphs: [
        {
          title: "Rollout",
          description: "Ready or Allocated GameServers, by whether they have the Fleet's present template.",
          unit: "count",
          stacked: true,
          queries: [{ expr: sum(metric("rollout_hosts"), "template"), legend: "{{template}}" }],
        },
        {
          title: "Shortage of hosts",
          description:
            "1 while more hosts are needed and none can be allocated. `kubectl matchfleet rollout` says why.",
          unit: "count",
          queries: [{ expr: sum(metric("fleet_shortage")), legend: "shortage" }],
        },
      ],
    },
  ],
};
