import type { Point } from "../rules/field.js";
import type { Controls } from "../rules/state.js";

const LEFT = ["KeyA", "ArrowLeft"];
const RIGHT = ["KeyD", "ArrowRight"];
const UP = ["KeyW", "ArrowUp"];
const DOWN = ["KeyS", "ArrowDown"];
const DASH = "Space";
const MINE = "KeyE";

/** Reports the keyboard and mouse as they change, until `signal` aborts. */
export class Joystick {
  /** In CSS pixels from the canvas's corner; null until the mouse has moved. */
  pointer: Point | null = null;
  firing = false;
  readonly #keys = new Set<string>();

  constructor(canvas: HTMLCanvasElement, send: (change: Partial<Controls>) => void, signal: AbortSignal) {
    const listen = <Name extends keyof WindowEventMap>(
      name: Name,
      listener: (event: WindowEventMap[Name]) => void,
    ): void => addEventListener(name, listener, { signal });
    const steer = (): void =>
      send({ x: this.#held(RIGHT) - this.#held(LEFT), y: this.#held(DOWN) - this.#held(UP) });

    listen("keydown", (event) => {
      if (event.repeat) return;
      if (event.code === DASH) send({ dash: true });
      if (event.code === MINE) send({ mine: true });
      this.#keys.add(event.code);
      steer();
    });
    listen("keyup", (event) => {
      this.#keys.delete(event.code);
      steer();
    });
    listen("pointermove", (event) => {
      const { left, top } = canvas.getBoundingClientRect();
      this.pointer = { x: event.clientX - left, y: event.clientY - top };
    });
    listen("pointerdown", (event) => {
      if (event.target !== canvas || event.button !== 0) return;
      this.firing = true;
      send({ fire: true });
    });
    listen("pointerup", () => (this.firing = false));
    // A tab that loses the focus never hears that its keys came up.
    listen("blur", () => {
      this.firing = false;
      this.#keys.clear();
      steer();
    });
  }

  #held(codes: readonly string[]): number {
    return Number(codes.some((code) => this.#keys.has(code)));
  }
}
