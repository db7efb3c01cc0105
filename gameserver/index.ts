export { startHost, type RunningHost, type StartHostOptions } from "./start-host.js";
