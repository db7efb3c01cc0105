import { Table } from "../store/table.js";

export interface RatingRecord {
  readonly mu: number;
  readonly sigma: number;
  readonly matches: number;
  readonly abandons: number;
}

export const ratingId = (playlist: string, playerId: string): string => `${playlist}:${playerId}`;
export const ratings = new Table<RatingRecord>({ name: "rating", format: 1 });
