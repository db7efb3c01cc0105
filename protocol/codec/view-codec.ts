import type { ValueField, ViewOf, ViewSchema } from "../fields.js";
import type { Json } from "../json.js";
import { BitReader, BitWriter, malformed } from "./bits.js";
import { Capture, type ClampListener, type EntityFilter } from "./capture.js";
import { Layout } from "./layout.js";
import { TableDecoder } from "./table-decoder.js";
import { TableEncoder } from "./table-encoder.js";
import { Table } from "./table.js";

export type { ClampListener, EntityFilter };

/** A view at one moment. Nothing that is done to the state, or to another frame, changes it. */
export interface Frame {
  /** The fields outside any collection, as a table of one row. */
  readonly root: Table;
  readonly collections: readonly Table[];
  /** What `capture` lets into this frame; by default everything. */
  readonly shows?: EntityFilter;
}

/** The part of `ViewCodec` that clients need, apart so that their pages do not carry the encoder. */
export class ViewDecoder<Schema extends ViewSchema = ViewSchema> {
  readonly root: TableDecoder;
  readonly collections: TableDecoder[] = [];
  protected readonly empty = new Table(0);

  constructor(schema: Schema) {
    const fields: Record<string, ValueField> = {};
    for (const [name, field] of Object.entries(schema)) {
      if (field.kind === "collection") {
        this.collections.push(new TableDecoder(name, new Layout({ ...field, kind: "object" }, `.${name}[]`)));
      } else fields[name] = field;
    }
    this.root = new TableDecoder("view", new Layout({ kind: "object", fields }, ""));
  }

  /** A frame to pass as `into`. */
  createFrame(shows?: EntityFilter): Frame {
    return {
      shows,
      root: new Table(this.root.layout.columns.length),
      collections: this.collections.map(({ layout }) => new Table(layout.columns.length)),
    };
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
    collect: (entities: [number, Json][]) => Collection,
  ): Record<string, Json | Collection> {
    const view = this.root.layout.valueAt(frame.root, 0) as Record<string, Json | Collection>;
    this.collections.forEach(({ name, layout }, index) => {
      const table = frame.collections[index]!;
      const entities: [number, Json][] = [];
      for (let row = 0; row < table.count; row++)
        entities.push([table.ids[row]!, layout.valueAt(table, row)]);
      view[name] = collect(entities);
    });
    return view;
  }
}

/** Apart too, since only clients in frame mode capture a view. */
export class ViewCapturer<Schema extends ViewSchema = ViewSchema> extends ViewDecoder<Schema> {
  /** Throws a TypeError with the path of a value that does not fit; `into` is then unusable as a base. */
  capture(state: unknown, into: Frame = this.createFrame(), onClamp?: ClampListener): Frame {
    const capture = new Capture(onClamp);
    into.root.resize(1);
    capture.row(this.root.layout, state, into.root, 0, 0);
    for (let index = 0; index < this.collections.length; index++) {
      const { name, layout } = this.collections[index]!;
      const entities = (state as Record<string, unknown>)[name];
      capture.collection(name, layout, entities, into.collections[index]!, into.shows);
    }
    return into;
  }
}

/** No call depends on an earlier one, so one serves every room of a game. */
export class ViewCodec<Schema extends ViewSchema = ViewSchema> extends ViewCapturer<Schema> {
  private readonly rootEncoder = new TableEncoder(this.root.layout);
  private readonly encoders = this.collections.map(({ layout }) => new TableEncoder(layout));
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
