import { element, type TurfRoom } from "./shared.js";

const KEYS = {
  left: ["KeyA", "ArrowLeft"],
  right: ["KeyD", "ArrowRight"],
  up: ["KeyW", "ArrowUp"],
  down: ["KeyS", "ArrowDown"],
};

export function steerByKeys(room: TurfRoom, signal: AbortSignal): void {
  const held = new Set<string>();
  const isHeld = (codes: string[]): number => Number(codes.some((code) => held.has(code)));
  const update = (event: Event): void => {
    const code = event instanceof KeyboardEvent ? event.code : "";
    if (event.type === "keydown") held.add(code);
    else if (event.type === "keyup") held.delete(code);
    else held.clear();
    if (code === "Space" || code.startsWith("Arrow")) event.preventDefault();
    const [x, y] = [isHeld(KEYS.right) - isHeld(KEYS.left), isHeld(KEYS.down) - isHeld(KEYS.up)];
    room.setInput({ x, y, splash: held.has("Space") });
  };
  for (const type of ["keydown", "keyup", "blur"]) addEventListener(type, update, { signal });
}

/** The pad is three cells by three, and the cell under the thumb is the way to go. */
export function steerByTouch(room: TurfRoom, signal: AbortSignal): void {
  const pad = element("pad");
  const go = (x: number, y: number): void => {
    room.setInput({ x, y });
    pad.style.setProperty("--knob", `${x * 60}% ${y * 60}%`);
  };
  const toAxis = (offset: number): number => Math.sign(Math.floor((3 * offset) / pad.clientWidth) - 1);
  const follow = ({ type, pointerId, offsetX, offsetY }: PointerEvent): void => {
    if (type === "pointerdown") pad.setPointerCapture(pointerId);
    if (pad.hasPointerCapture(pointerId)) go(toAxis(offsetX), toAxis(offsetY));
  };
  pad.addEventListener("pointerdown", follow, { signal });
  pad.addEventListener("pointermove", follow, { signal });
  // This comes when the finger lifts, and also when the system takes the touch away.
  pad.addEventListener("lostpointercapture", () => go(0, 0), { signal });
  // A second finger gives no click while the first is down.
  element("splash").addEventListener("pointerdown", () => room.setInput({ splash: true }), { signal });
  go(0, 0);
}
