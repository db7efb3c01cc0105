import type { Json } from "../../protocol/json.js";
import { element, type Content } from "./dom.js";

/** A value that plain JSON cannot show. docs/debugging.md has the format. */
interface Tagged {
  readonly $type: string;
  readonly size?: number;
  readonly text?: string;
  readonly fields?: Readonly<Record<string, Json>>;
  readonly items?: readonly Json[];
  readonly entries?: readonly Json[];
  readonly cut?: { readonly path: string; readonly offset: number };
}

type Member = readonly [name: string, value: Json];

/** Draws a room's state, and remembers which branches are open, so that a refresh leaves them so. */
export class StateTree {
  private readonly isOpen = new Map<string, boolean>();

  /** `value` is the part at `path`, from its member number `offset` on. */
  draw(value: Json, path: string, offset: number): HTMLElement {
    return this.node(path || "room", value, path, 0, offset);
  }

  private node(name: string, value: Json, id: string, depth: number, offset = 0): HTMLElement {
    const label = element("bdi", {}, name);
    if (typeof value !== "object" || value === null)
      return element("li", {}, label, ": ", literal(typeof value, JSON.stringify(value)));
    const tagged = taggedOf(value);
    const members = membersOf(tagged, offset);
    if (!members?.length) return element("li", {}, label, ": ", ...leafOf(tagged), ...cutButton(tagged));

    const size = tagged.size ?? members.length;
    const summary = element("summary", {}, label, " ", literal("type", `${tagged.$type}(${size})`));
    const list = element("ul", {});
    const branch = element("details", {}, summary, list);
    const fill = (): void => {
      if (list.hasChildNodes()) return;
      list.append(...members.map(([key, member]) => this.node(key, member, `${id}/${key}`, depth + 1)));
      if (tagged.cut) list.append(element("li", {}, ...cutButton(tagged)));
    };
    branch.open = this.isOpen.get(id) ?? (depth === 0 || id === "/state");
    if (branch.open) fill();
    branch.addEventListener("toggle", () => {
      this.isOpen.set(id, branch.open);
      fill();
    });
    return element("li", {}, branch);
  }
}

function taggedOf(value: object): Tagged {
  if (Array.isArray(value)) return { $type: "Array", items: value };
  return "$type" in value ? (value as Tagged) : { $type: "Object", fields: value as Tagged["fields"] };
}

function membersOf({ fields, items, entries }: Tagged, offset: number): Member[] | undefined {
  if (fields) return Object.entries(fields);
  return (
    items?.map((item, index) => [String(offset + index), item]) ??
    entries?.map((entry, index): Member => {
      const [key, value = null] = Array.isArray(entry) ? (entry as Json[]) : [];
      const isSimple = typeof key === "string" || typeof key === "number";
      return isSimple ? [JSON.stringify(key), value] : [`@${offset + index}`, entry];
    })
  );
}

function leafOf({ $type, text, fields, items, entries, size = 0 }: Tagged): Content[] {
  if (fields ?? items ?? entries) return [literal("type", `${$type}(${size})`)];
  if (text === undefined) return [literal("type", $type)];
  if ($type === "string") return [literal("string", JSON.stringify(text))];
  if ($type === "number" || $type === "bigint")
    return [literal("number", $type === "bigint" ? `${text}n` : text)];
  return [literal("type", $type), " ", literal("text", text)];
}

function literal(kind: string, text: string): HTMLElement {
  return element("bdi", { "data-kind": kind }, text);
}

function cutButton({ cut, size }: Tagged): Content[] {
  if (!cut) return [];
  const text = size === undefined ? "Open" : `${(size - cut.offset).toLocaleString("en")} more…`;
  return [
    " ",
    element("button", { class: "link", "data-path": cut.path, "data-offset": `${cut.offset}` }, text),
  ];
}
