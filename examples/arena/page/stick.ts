/** As a part of the pad's radius. */
const DEAD_ZONE = 0.25;

/** A thumb stick. It reports its direction on the screen, of length 1, and (0, 0) at rest. */
export function watchStick(
  pad: HTMLElement,
  onMove: (x: number, y: number) => void,
  signal: AbortSignal,
): void {
  const lean = (x: number, y: number): void => {
    const length = Math.hypot(x, y);
    pad.style.setProperty("--x", String(x / Math.max(1, length)));
    pad.style.setProperty("--y", String(y / Math.max(1, length)));
    if (length < DEAD_ZONE) onMove(0, 0);
    else onMove(x / length, y / length);
  };
  const follow = ({ type, pointerId, clientX, clientY }: PointerEvent): void => {
    if (type === "pointerdown") pad.setPointerCapture(pointerId);
    if (!pad.hasPointerCapture(pointerId)) return;
    const { left, top, width, height } = pad.getBoundingClientRect();
    lean((2 * (clientX - left)) / width - 1, (2 * (clientY - top)) / height - 1);
  };
  pad.addEventListener("pointerdown", follow, { signal });
  pad.addEventListener("pointermove", follow, { signal });
  // This comes when the finger lifts, and also when the system takes the touch away.
  pad.addEventListener("lostpointercapture", () => lean(0, 0), { signal });
  lean(0, 0);
}

/** One axis of a direction as -1, 0 or 1, so that each of the eight ways gets an equal angle. */
export function toAxis(part: number): number {
  return Math.abs(part) > Math.sin(Math.PI / 8) ? Math.sign(part) : 0;
}
