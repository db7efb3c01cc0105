import probe from "./probe.js";

/** The host never guesses at an input, so a right prediction is exact however late a packet is. */
export default { ...probe, missingInput: "neutral", lagCompensation: { seconds: 1 } } satisfies typeof probe;
