import { types } from "node:util";
import type { Json } from "../../protocol/json.js";
import { MAX_DESCRIBED_PATH_LENGTH, MAX_DESCRIPTION_BYTES } from "../../runtime/link/messages.js";
import { contentsOf, textOf, type Contents, type Member } from "./value-contents.js";

const MAX_DEPTH = 12;
const MAX_MEMBERS = 256;
const MAX_VALUES = 5000;
const MAX_TEXT_LENGTH = 1000;
/** An object's keys can only be listed all at once. This many of them take as long as describing one value. */
const KEYS_PER_VALUE = 20;
/** What the JSON of a container may take beyond that of its placeholder, or a Map's entry beyond its two values. */
const SLACK_BYTES = 48;
/** Kept for the member that uses the budget up: its key, its text and its path. */
const RESERVE_BYTES = 32 * 1024;

/** A value, where it is, and what it is inside of. */
interface Place {
  readonly value: unknown;
  readonly path: string;
  readonly parent?: Place;
}

interface Unopened {
  readonly place: Place;
  readonly contents: Contents;
  readonly depth: number;
  readonly offset: number;
  readonly put: (json: Json) => void;
}

/**
 * Shows the part of `root` at `path` as JSON, from its member number `offset` on. Runs none of the value's own
 * code. Gives undefined if the path leads nowhere. docs/debugging.md has the format.
 */
export function describeValueAt(root: unknown, path: string, offset: number): Json | undefined {
  let place: Place = { value: root, path: "" };
  for (const segment of path.split("/").slice(1)) {
    const member = contentsOf(place.value)?.find(segment.replaceAll("~1", "/").replaceAll("~0", "~"));
    if (!member) return undefined;
    place = { value: member.value, path: `${place.path}/${segment}`, parent: place };
  }
  return new Description().of(place, offset);
}

/** Goes breadth first, so that one large part of a state cannot crowd out the parts beside it. */
class Description {
  private readonly queue: Unopened[] = [];
  private values = 0;
  private bytes = RESERVE_BYTES;

  of(place: Place, offset: number): Json {
    let whole: Json = this.add(place, 0, (json) => (whole = json), offset);
    for (const next of this.queue) if (!this.isSpent && next.depth < MAX_DEPTH) this.open(next);
    return whole;
  }

  private get isSpent(): boolean {
    return this.values >= MAX_VALUES || this.bytes >= MAX_DESCRIPTION_BYTES;
  }

  /** For a container this gives a placeholder, which `put` replaces if there is room to open it. */
  private add(place: Place, depth: number, put: Unopened["put"], offset = 0): Json {
    const ancestor = ancestorLike(place);
    const contents = ancestor ? undefined : contentsOf(place.value);
    let json: Json;
    if (ancestor) json = { $type: "cycle", text: ancestor.path };
    else if (contents) json = { $type: contents.type, cut: { path: place.path, offset } };
    else json = leafOf(place, offset);
    if (contents && place.path.length <= MAX_DESCRIBED_PATH_LENGTH)
      this.queue.push({ place, contents, depth, offset, put });
    this.values++;
    this.bytes += Buffer.byteLength(JSON.stringify(json)) + (contents ? SLACK_BYTES : 1);
    return json;
  }

  private open({ place, contents, depth, offset, put }: Unopened): void {
    const { type, form } = contents;
    const { size, members } = contents.list(offset);
    const items: Json[] = [];
    // With no prototype, `__proto__` is a key like any other.
    const fields: Record<string, Json> = Object.create(null);
    const addMember = ({ segment, value }: Member, putMember: Unopened["put"]): void => {
      const path = `${place.path}/${segment.replaceAll("~", "~0").replaceAll("/", "~1")}`;
      putMember(this.add({ value, path, parent: place }, depth + 1, putMember));
    };

    let count = 0;
    for (const member of members) {
      if (count >= MAX_MEMBERS || this.isSpent) break;
      const index = count++;
      if (form === "fields") {
        const name = member.name ?? member.segment;
        this.bytes += Buffer.byteLength(JSON.stringify(name)) + 1;
        addMember(member, (json) => (fields[name] = json));
      } else if (member.key === undefined) addMember(member, (json) => (items[index] = json));
      else {
        const entry: Json[] = (items[index] = [member.key, null]);
        this.bytes += Buffer.byteLength(JSON.stringify(entry));
        addMember(member, (json) => (entry[1] = json));
      }
    }
    if (form === "fields") this.values += size / KEYS_PER_VALUE;

    const shown = form === "fields" ? fields : items;
    const cut = offset + count < size && { cut: { path: place.path, offset: offset + count } };
    const isPlain =
      count === size && type === (form === "fields" ? "Object" : "Array") && !("$type" in shown);
    put(isPlain ? shown : { $type: type, size, [form]: shown, ...cut });
  }
}

function ancestorLike({ value, parent }: Place): Place | undefined {
  while (parent && parent.value !== value) parent = parent.parent;
  return parent;
}

function leafOf({ value, path }: Place, offset: number): Json {
  if (value === null || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isFinite(value) && !Object.is(value, -0)) return value;
  if (typeof value === "string" && offset === 0 && value.length <= MAX_TEXT_LENGTH) return value;
  const [$type, text] = types.isProxy(value) ? ["Proxy", ""] : textOf(value);
  const end = offset + MAX_TEXT_LENGTH;
  return {
    $type,
    ...(text && { text: text.slice(offset, end) }),
    ...(end < text.length && { size: text.length, cut: { path, offset: end } }),
  };
}
