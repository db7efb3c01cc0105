/** A join token of this generation, which no seat has, lets its bearer watch and nothing more. */
export const WATCH_GENERATION = -1;
