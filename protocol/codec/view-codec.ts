import type { ScalarField, ViewOf, ViewSchema } from "../fields.js";
import type { Json } from "../game.js";
import { BitReader, BitWriter, malformed } from "./bits.js";
import { describeValue, isRecord, Scalar, type ScalarValue } from "./scalar.js";
import { MAX_ENTITIES, MAX_ENTITY_ID, Table, TableDecoder, TableEncoder } from "./table.js";

/** Whether an entity is part of somebody's view. */
export type EntityFilter = (collection: string, id: number) => boolean;

/** A view at one moment, as whole numbers. */
export interface Frame {
  /** The fields outside any collection, as a table of one row. */
  readonly root: Table;
  readonly collections: readonly Table[];
  /** What `capture` lets into this frame; by default everything. */
  readonly shows?: EntityFilter;
}

type Row = Record<string, ScalarValue>;

/** Hears of a number out of its field's range, and of the entity that holds it, if one does. */
export type ClampListener = (field: Scalar, value: unknown, collection?: string, id?: number) => void;

function refuse(path: string, complaint: string): never {
  throw new TypeError(`The state does not fit the view: ${path} ${complaint}`);
}

/** The part of `ViewCodec` that clients need, apart so that their pages do not carry the encoder. */
export class ViewDecoder<Schema extends ViewSchema = ViewSchema> {
  protected readonly root: TableDecoder;
  protected readonly collections: TableDecoder[] = [];
  protected readonly empty = new Table(0);

  constructor(schema: Schema) {
    const scalars: Scalar[] = [];
    for (const [name, field] of Object.entries(schema)) {
      if (field.kind === "collection") {
        const columns = Object.entries(field.fields).map(
          ([key, column]) => new Scalar(key, column as ScalarField),
        );
        this.collections.push(new TableDecoder(name, columns));
      } else scalars.push(new Scalar(name, field as ScalarField));
    }
    this.root = new TableDecoder("view", scalars);
  }

  /** A frame to pass as `into`. */
  createFrame(shows?: EntityFilter): Frame {
    return {
      shows,
      root: new Table(this.root.columns.length),
      collections: this.collections.map(({ columns }) => new Table(columns.length)),
    };
  }

  /** Throws a TypeError with the path of a value that does not fit; `into` is then unusable as a base. */
  capture(state: unknown, into: Frame = this.createFrame(), onClamp?: ClampListener): Frame {
    if (!isRecord(state)) refuse("state", `must be an object, not ${describeValue(state)}`);
    into.root.resize(1);
    for (let index = 0; index < this.root.columns.length; index++) {
      const column = this.root.columns[index]!;
      const code = column.codeOf(state[column.name]);
      if (code < 0) refuse(`state.${column.name}`, column.complaintAbout(state[column.name]));
      if (column.clamps(state[column.name])) onClamp?.(column, state[column.name]);
      into.root.codes[index] = code;
    }
    for (let index = 0; index < this.collections.length; index++) {
      const collection = this.collections[index]!;
      captureCollection(collection, state[collection.path], into.collections[index]!, into.shows, onClamp);
    }
    return into;
  }

  /** Throws `malformed_message` on bad bytes. `into` must not be `base`. */
  decode(bytes: Uint8Array, base?: Frame, into: Frame = this.createFrame()): Frame {
    const reader = new BitReader(bytes);
    this.root.read(reader, into.root, base?.root ?? this.empty);
    if (into.root.count !== 1 || into.root.ids[0] !== 0) throw malformed("the view's own fields are missing");
    for (let index = 0; index < this.collections.length; index++) {
      this.collections[index]!.read(reader, into.collections[index]!, base?.collections[index] ?? this.empty);
    }
    reader.expectEnd();
    return into;
  }

  /** Fresh objects, with each collection as a Map in ascending order of id. */
  toView(frame: Frame): ViewOf<Schema> {
    return this.expand(frame, (entities) => new Map(entities)) as ViewOf<Schema>;
  }

  protected expand<Collection>(
    frame: Frame,
    collect: (entities: [number, Row][]) => Collection,
  ): Record<string, ScalarValue | Collection> {
    const view: Record<string, ScalarValue | Collection> = rowOf(this.root.columns, frame.root, 0);
    this.collections.forEach(({ path, columns }, index) => {
      const table = frame.collections[index]!;
      const entities: [number, Row][] = [];
      for (let row = 0; row < table.count; row++)
        entities.push([table.ids[row]!, rowOf(columns, table, row)]);
      view[path] = collect(entities);
    });
    return view;
  }
}

function rowOf(columns: readonly Scalar[], table: Table, row: number): Row {
  const values: Row = {};
  let at = row * columns.length;
  for (const column of columns) values[column.name] = column.decode(table.codes[at++]!);
  return values;
}

function captureCollection(
  { path, columns }: TableDecoder,
  entities: unknown,
  table: Table,
  shows?: EntityFilter,
  onClamp?: ClampListener,
): void {
  if (entities === undefined) refuse(`state.${path}`, "is missing");
  if (!(entities instanceof Map)) refuse(`state.${path}`, `must be a Map, not ${describeValue(entities)}`);
  if (entities.size > MAX_ENTITIES) {
    refuse(`state.${path}`, `has ${entities.size} entities; the limit is ${MAX_ENTITIES}`);
  }
  table.resize(entities.size);
  const { ids, codes } = table;
  let count = 0;
  let ascending = true;
  for (const id of entities.keys()) {
    if (!Number.isInteger(id) || id < 0 || id > MAX_ENTITY_ID) {
      refuse(`state.${path}`, `has the key ${describeValue(id)}; keys are whole numbers from 0 to 2^31-1`);
    }
    if (shows && !shows(path, id)) continue;
    if (count > 0 && id < ids[count - 1]!) ascending = false;
    ids[count++] = id;
  }
  table.count = count;
  if (!ascending) ids.subarray(0, count).sort();
  for (let row = 0, at = 0; row < count; row++) {
    const entity: unknown = entities.get(ids[row]);
    if (!isRecord(entity)) {
      refuse(`state.${path}[${ids[row]}]`, `must be an object, not ${describeValue(entity)}`);
    }
    for (const column of columns) {
      const value = entity[column.name];
      const code = column.codeOf(value);
      if (code < 0) refuse(`state.${path}[${ids[row]}].${column.name}`, column.complaintAbout(value));
      if ((code === 0 || code === column.maxCode) && column.clamps(value))
        onClamp?.(column, value, path, ids[row]);
      codes[at++] = code;
    }
  }
}

/** Keeps nothing between calls, so one serves every room of a game. */
export class ViewCodec<Schema extends ViewSchema = ViewSchema> extends ViewDecoder<Schema> {
  private readonly rootEncoder = new TableEncoder(this.root.columns);
  private readonly encoders = this.collections.map(({ columns }) => new TableEncoder(columns));
  private readonly writer = new BitWriter();

  /** The whole view, or with `base` the change from it. The bytes are the caller's to keep. */
  encode(frame: Frame, base?: Frame): Uint8Array {
    this.rootEncoder.write(this.writer, frame.root, base?.root ?? this.empty);
    for (let index = 0; index < this.encoders.length; index++) {
      const from = base?.collections[index] ?? this.empty;
      this.encoders[index]!.write(this.writer, frame.collections[index]!, from);
    }
    return this.writer.take();
  }

  /** With each collection as an object keyed by id. */
  toJson(frame: Frame): Json {
    return this.expand(frame, (entities) => Object.fromEntries(entities));
  }
}
