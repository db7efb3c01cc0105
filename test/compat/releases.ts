/** Every release that today's code must work with. To add one, add its line. */
export const RELEASED_COMMITS: Readonly<Record<string, string>> = {
  "0.1.0": "ffdf4a3522577ace4be819d769df34623f0106a4",
};
