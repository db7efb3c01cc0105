import { setting } from "../../runtime/settings.js";

export const LobbySettings = setting.section(
  {
    codeLength: setting.count(5, "Characters in a lobby's code.", 4, 12),
    presenceSeconds: setting.seconds(
      15,
      "A member with no event socket counts as connected for this long after asking.",
      6,
      600,
    ),
    awaySeconds: setting.seconds(30, "How long a member who is not connected keeps their place."),
    failedJoinsPerMinute: setting.count(10, "Refused codes per player, across replicas.", 1, 10_000),
  },
  "Private lobbies, which are also parties.",
);
