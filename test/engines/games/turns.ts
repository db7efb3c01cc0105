import probe from "./probe.js";

export default { ...probe, stepMode: "turns", input: {}, step() {} };
