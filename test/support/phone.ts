import type { Page } from "playwright-core";

interface Finger {
  readonly id: number;
  readonly x: number;
  readonly y: number;
}

/** Real touches, several at a time, which the browser may take for a scroll as it would on a phone. */
export interface Hand {
  /** Puts a finger on the middle of an element, drags it by so many pixels, and keeps it down. */
  drag(selector: string, dx: number, dy: number): Promise<void>;
  /** Takes all fingers off. With `touchCancel` the system does, as for an incoming call. */
  lift(how?: "touchEnd" | "touchCancel"): Promise<void>;
}

export async function handOn(page: Page): Promise<Hand> {
  const session = await page.context().newCDPSession(page);
  let fingers: Finger[] = [];
  return {
    async drag(selector, dx, dy) {
      const { x, y, width, height } = (await page.locator(selector).boundingBox())!;
      const held = fingers;
      for (const part of [0, 0.5, 1]) {
        fingers = [...held, { id: held.length, x: x + width / 2 + dx * part, y: y + height / 2 + dy * part }];
        const type = part === 0 ? "touchStart" : "touchMove";
        await session.send("Input.dispatchTouchEvent", { type, touchPoints: fingers });
      }
    },
    async lift(type = "touchEnd") {
      fingers = [];
      await session.send("Input.dispatchTouchEvent", { type, touchPoints: [] });
    },
  };
}

/** The texts and controls that run off the side of the screen, or that lie on top of one another. */
export function layoutFaults(page: Page): Promise<string[]> {
  return page.evaluate((screenWidth) => {
    const parts: { name: string; box: DOMRect; owner: Element }[] = [];
    for (const owner of document.body.querySelectorAll("*")) {
      if (!owner.checkVisibility()) continue;
      if (owner.matches("button, input, select")) {
        parts.push({ name: owner.id || owner.textContent, box: owner.getBoundingClientRect(), owner });
      }
      for (const text of owner.childNodes) {
        if (!(text instanceof Text) || text.data.trim() === "") continue;
        const range = new Range();
        range.selectNode(text);
        const isCut = getComputedStyle(owner).textOverflow === "ellipsis";
        for (const box of isCut ? [owner.getBoundingClientRect()] : range.getClientRects())
          parts.push({ name: text.data.trim(), box, owner });
      }
    }
    return parts.flatMap(({ name, box, owner }, position) => {
      const covered = parts.slice(0, position).filter((other) => {
        const width = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
        const height = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
        return width > 2 && height > 4 && !other.owner.contains(owner);
      });
      const isOff = box.left < 0 || box.right > screenWidth;
      return [
        ...(isOff ? [`${name} is off the screen`] : []),
        ...covered.map((other) => `${name} covers ${other.name}`),
      ];
    });
  }, page.viewportSize()!.width);
}
