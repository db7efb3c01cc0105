import type { Dashboard } from "../grafana.js";
import {
  max,
  medianAndTail,
  metric,
  overRange,
  perMinute,
  perSecond,
  quantile,
  rate,
  sum,
  total,
  worstHosts,
} from "../queries.js";

const lateness = metric("host_step_lateness_seconds_bucket");
const bytes = metric("host_bytes_total");

export const ROOMS: Dashboard = {
  name: "rooms",
  title: "Room health",
  description: "Whether play is smooth: steps on time, inputs applied, snapshots small.",
  figures: [
    {
      title: "Step lateness, p99",
      description:
        "How late steps began in this time range. Players see a late step as a stutter; at 30 steps a second, one lasts 33 ms.",
      unit: "seconds",
      expr: quantile(0.99, overRange(lateness)),
      warnAt: 0.016,
      alarmAt: 0.033,
    },
    {
      title: "Steps dropped",
      description: "Skipped after a stall, in this time range. Each one slows every room on its host.",
      unit: "count",
      expr: total(metric("host_steps_dropped_total")),
      warnAt: 1,
    },
    {
      title: "Inputs lost",
      description: "Sent by a player and applied by no step, in this time range. Poor networks cause some.",
      unit: "count",
      expr: total(metric("host_inputs_lost_total")),
    },
    {
      title: "Rooms failed",
      description: "Rooms in which the game's code threw, in this time range. The host's log has the stack.",
      unit: "count",
      expr: total(metric("host_room_failures_total")),
      alarmAt: 1,
    },
  ],
  sections: [
    {
      title: "Steps",
      graphs: [
        {
          title: "Step lateness",
          description: "How long after its due time a step began, over all hosts.",
          unit: "seconds",
          queries: medianAndTail(rate(lateness)),
        },
        {
          title: "Step time",
          description:
            "How long a host takes to step and send all its rooms once. It must stay well under the time between two steps.",
          unit: "seconds",
          queries: medianAndTail(rate(metric("host_step_seconds_bucket"))),
        },
        {
          title: "Latest hosts, p99",
          description:
            "One late host points to its node or one of its rooms; all of them, to the build or host.capacity.",
          unit: "seconds",
          queries: worstHosts(quantile(0.99, rate(lateness), "instance")),
        },
        {
          title: "Time spent stepping",
          description:
            "The share of its time that a host spends in steps, summed over its workers. A host that is late while this is low is short of CPU.",
          unit: "share",
          queries: worstHosts(perSecond(metric("host_step_seconds_sum"), "instance")),
        },
      ],
    },
    {
      title: "Inputs and sockets",
      graphs: [
        {
          title: "Input depth",
          description: "Inputs queued for a player, in a sample of snapshots. Each one adds a step of delay.",
          unit: "count",
          queries: medianAndTail(rate(metric("host_input_depth_bucket"))),
        },
        {
          title: "Inputs lost and steps dropped",
          description:
            "Inputs are lost when a player's queue overflows. If steps are dropped at the same time, the host stalled.",
          unit: "perMinute",
          queries: [
            { expr: perMinute(metric("host_inputs_lost_total")), legend: "inputs lost" },
            { expr: perMinute(metric("host_steps_dropped_total")), legend: "steps dropped" },
          ],
        },
        {
          title: "Sockets closed with an error",
          description: "By the code that the host sent. Silent and too_slow are players' networks.",
          unit: "perMinute",
          stacked: true,
          queries: [{ expr: perMinute(metric("host_socket_errors_total"), "code"), legend: "{{code}}" }],
        },
      ],
    },
    {
      title: "Bytes",
      graphs: [
        {
          title: "Bytes per player",
          description: "Messages only, without the transport's headers. Out is towards players.",
          unit: "bytesPerSecond",
          queries: [
            {
              expr: `${perSecond(bytes, "direction")} / scalar(${sum(metric("host_players"))} > 0)`,
              legend: "{{direction}}",
            },
          ],
        },
        {
          title: "Bytes in all",
          description:
            "Messages to and from players, and the checkpoints that hosts send for Redis to store.",
          unit: "bytesPerSecond",
          queries: [
            { expr: perSecond(bytes, "direction"), legend: "{{direction}}" },
            { expr: perSecond(metric("host_checkpoint_bytes_total")), legend: "checkpoints" },
          ],
        },
        {
          title: "Time spent on checkpoints",
          description:
            "The share of its time that a host spends saving rooms. It grows with the size of the game's state.",
          unit: "share",
          queries: worstHosts(perSecond(metric("host_checkpoint_seconds_total"), "instance")),
        },
      ],
    },
    {
      title: "Risks to matches",
      graphs: [
        {
          title: "Oldest checkpoint",
          description:
            "How far a crash of the host would rewind an unprotected match. It grows when rooms are too large to save each second.",
          unit: "seconds",
          queries: worstHosts(max(metric("host_checkpoint_age_seconds"), "instance")),
        },
        {
          title: "Room faults",
          description:
            "Rooms failed for an endless step, a full heap or a throw in a timer, or set apart as slow. The host's log names each.",
          unit: "perMinute",
          stacked: true,
          queries: [{ expr: perMinute(metric("host_room_faults_total"), "cause"), legend: "{{cause}}" }],
        },
        {
          title: "Clock skew",
          description:
            "How far a host's clock is from the control plane's, either way. Play goes on, but NTP needs mending.",
          unit: "seconds",
          queries: worstHosts(max(`abs(${metric("host_clock_skew_seconds")})`, "instance")),
        },
      ],
    },
  ],
};
