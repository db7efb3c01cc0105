import { bearing, type Point } from "../rules/field.js";
import type { Controls } from "../rules/state.js";
import { element, onPress } from "./dom.js";
import type { Scene } from "./drawing/scene.js";
import { toAxis, watchStick } from "./stick.js";

const LEFT = ["KeyA", "ArrowLeft"];
const RIGHT = ["KeyD", "ArrowRight"];
const UP = ["KeyW", "ArrowUp"];
const DOWN = ["KeyS", "ArrowDown"];
const DASH = "Space";
const MINE = "KeyE";

/** Reports the keyboard, the mouse and touches as they change, until `signal` aborts. */
export class Joystick {
  readonly #scene: Scene;
  readonly #send: (change: Partial<Controls>) => void;
  readonly #signal: AbortSignal;
  /** In CSS pixels from the canvas's corner; null until the mouse has moved, and once a finger lifts. */
  #pointer: Point | null = null;
  #isPointerDown = false;
  /** Where a click or a tap began, until a frame has aimed there and fired. */
  #tap: Point | null = null;
  /** Zero while the aiming stick is at rest. */
  #stickAim = 0;

  constructor(scene: Scene, send: (change: Partial<Controls>) => void, signal: AbortSignal) {
    this.#scene = scene;
    this.#send = send;
    this.#signal = signal;
    this.#watchKeys();
    this.#watchPointer();
    this.#watchPads();
  }

  /** Call it once a frame. An aim of zero leaves the ship's heading as it is. */
  readGun(ship: Readonly<Point> | undefined): { aim: number; isFiring: boolean } {
    const pointer = this.#tap ?? this.#pointer;
    const isFiring = this.#tap !== null || this.#isPointerDown || this.#stickAim !== 0;
    this.#tap = null;
    const pointerAim = ship && pointer ? bearing(ship, this.#scene.toField(pointer)) : 0;
    return { aim: this.#stickAim || pointerAim, isFiring };
  }

  #watchKeys(): void {
    const options = { signal: this.#signal };
    const keys = new Set<string>();
    const held = (codes: readonly string[]): number => Number(codes.some((code) => keys.has(code)));
    const update = (event: Event): void => {
      if (!(event instanceof KeyboardEvent)) keys.clear();
      else if (event.type === "keyup") keys.delete(event.code);
      else if (!event.repeat) {
        if (event.code === DASH) this.#send({ dash: true });
        if (event.code === MINE) this.#send({ mine: true });
        keys.add(event.code);
      }
      this.#steer(held(RIGHT) - held(LEFT), held(DOWN) - held(UP));
    };
    // A tab that loses the focus never hears that its keys came up.
    for (const type of ["keydown", "keyup", "blur"]) addEventListener(type, update, options);
  }

  #watchPointer(): void {
    const options = { signal: this.#signal };
    const canvas = element("field");
    const point = ({ offsetX, offsetY }: PointerEvent): void => {
      this.#pointer = { x: offsetX, y: offsetY };
    };
    const press = (event: PointerEvent): void => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      point(event);
      this.#isPointerDown = true;
      this.#tap = this.#pointer;
    };
    const release = ({ pointerType }: PointerEvent): void => {
      this.#isPointerDown = false;
      if (pointerType === "touch") this.#pointer = null;
    };
    canvas.addEventListener("pointermove", point, options);
    canvas.addEventListener("pointerdown", press, options);
    canvas.addEventListener("lostpointercapture", release, options);
    addEventListener("blur", () => (this.#isPointerDown = false), options);
  }

  #watchPads(): void {
    const aim = (x: number, y: number): void => {
      this.#stickAim = x || y ? bearing({ x: 0, y: 0 }, this.#scene.toFieldDirection({ x, y })) : 0;
    };
    watchStick(element("fly-stick"), (x, y) => this.#steer(x, y), this.#signal);
    watchStick(element("aim-stick"), aim, this.#signal);
    for (const press of ["dash", "mine"]) onPress(element(press), () => this.#send({ [press]: true }));
  }

  #steer(screenX: number, screenY: number): void {
    const { x, y } = this.#scene.toFieldDirection({ x: screenX, y: screenY });
    this.#send({ x: toAxis(x), y: toAxis(y) });
  }
}
