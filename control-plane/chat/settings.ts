import { setting } from "../../runtime/settings.js";

export const ChatSettings = setting.section(
  {
    maxTextLength: setting.count(500, "The longest message, in UTF-16 code units.", 1, 2000),
    messagesPerMinute: setting.count(120, "Messages per sender, across replicas.", 1, 1000),
    burst: setting.count(30, "Messages that a sender may send at once.", 1, 200),
    socketsPerAddress: setting.count(256, "Sockets without credentials per client address, on each replica."),
  },
  "The chat socket.",
);
