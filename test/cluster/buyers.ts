import { Matchfleet } from "../../client/index.js";
import type { Room } from "../../client/room/room.js";
import type { GameContract } from "../../protocol/game.js";

const ROUND_MS = 100;
/** Each player buys once a second. */
const ROUNDS = 10;

export interface Buyer {
  readonly room: Room;
  /** The reply to each purchase, or why it failed. */
  readonly replies: (number | string)[];
  calls: number;
}

/** Players of ledger.mjs, who buy until `stop`. */
export async function startBuyers(
  url: string,
  game: GameContract,
  count: number,
): Promise<{ buyers: Buyer[]; stop(): void }> {
  const buyers = await Promise.all(
    Array.from({ length: count }, async (): Promise<Buyer> => {
      const client = new Matchfleet({ url, game });
      await client.signInAsGuest("buyer");
      return { room: await client.queue("duel"), replies: [], calls: 0 };
    }),
  );
  let round = 0;
  const buying = setInterval(() => {
    round++;
    for (const buyer of buyers.filter((_, index) => (round + index) % ROUNDS === 0)) {
      buyer.calls++;
      (buyer.room.call as (name: string) => Promise<{ bought: number }>)("buy").then(
        ({ bought }) => buyer.replies.push(bought),
        (error: unknown) => buyer.replies.push(String(error)),
      );
    }
  }, ROUND_MS);
  return { buyers, stop: () => clearInterval(buying) };
}
