import { ITEMS, type Item, type Kit } from "../rules/pilot.js";
import { PRICES, refusalOf, SHIELD_SECONDS } from "../rules/shop.js";
import { create, element, onPress, setText } from "./dom.js";
import { addToFeed, showRefusal } from "./hud.js";
import type { ArenaRoom } from "./types.js";

const LABELS: Record<Item, { name: string; effect: string }> = {
  repair: { name: "Repair", effect: "Back to full health" },
  shield: { name: "Shield", effect: `No damage for ${SHIELD_SECONDS} seconds` },
  range: { name: "Long range", effect: "Shots reach further for the rest of the match" },
  rapid: { name: "Rapid fire", effect: "Faster reloads for the rest of the match" },
};

/** Shows the player's weapon and credits, and sells by button or number key, until `signal` aborts. */
export function showShop(room: ArenaRoom, signal: AbortSignal): void {
  let kit: Kit | undefined;

  const buy = (item: Item): void => {
    const { name, effect } = LABELS[item];
    room.call("buy", { item }).then(({ creditsLeft }) => {
      addToFeed(create("b", "credits", name), ` ${effect}. ${creditsLeft} credits left.`);
    }, showRefusal);
  };
  const offers = ITEMS.map((item, position) => {
    const price = create("span", "credits");
    const key = create("kbd", "", String(position + 1));
    const button = create("button", "", key, create("span", "", LABELS[item].name), price);
    button.title = LABELS[item].effect;
    onPress(button, () => buy(item));
    return { item, button, price };
  });
  const onKey = ({ code, repeat, ctrlKey, altKey, metaKey }: KeyboardEvent): void => {
    const item = ITEMS.find((_, position) => code === `Digit${position + 1}`);
    // With a modifier, a number key switches tabs.
    if (item && !(repeat || ctrlKey || altKey || metaKey)) buy(item);
  };
  addEventListener("keydown", onKey, { signal });

  const update = (): void => {
    const ship = room.view.ships.get(room.seat);
    setText("weapon", kit?.weapon ?? "Credits");
    setText("credits", kit?.credits ?? "–");
    for (const { item, button, price } of offers) {
      const refusal = kit && ship && refusalOf(item, kit, ship);
      const label = refusal === "owned" ? "Owned" : String(PRICES[item]);
      if (price.textContent !== label) price.textContent = label;
      button.classList.toggle("is-owned", refusal === "owned");
      button.classList.toggle("is-offered", refusal === null && room.roster.phase === "playing");
    }
  };
  element("shop").replaceChildren(...offers.map(({ button }) => button));
  update();
  room.on("snapshot", update);

  // Only events set the kit. A reply waits for its snapshot, and so could undo a later event.
  room.on("event", ({ name, data }) => {
    if (name === "kit") kit = data;
  });
  // A rewind may have undone a purchase, so this asks anew on each connection, which also retries a failure.
  const askForKit = (): void => {
    if (room.status === "connected") room.call("sendKit").catch(() => {});
  };
  askForKit();
  room.on("status", askForKit);
}
