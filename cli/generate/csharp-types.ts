import type { PressField, ScalarField, ValueField, ValueSchema } from "../../protocol/fields.js";
import { pascalCase, Scope } from "./names.js";

/** The types that the generated code names. A keyword needs no place here, since none is in Pascal case. */
const USED_TYPES =
  `Game GameChoices GameInput GamePrediction GameRoom GameView Contract EntityMap ItemList Json
  Room RoomEvent Row View Action ArgumentException Array IReadOnlyList Task`.split(/\s+/);
/** What every object has, and the types whose static members a member of the same name would hide. */
const USED_MEMBERS = `Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString Array Game
  GameChoices Json ToJson`.split(/\s+/);

/** How a number, a bool or a choice is typed, and how it converts from and to the SDK's doubles. */
export interface ScalarType {
  readonly type: string;
  readonly fromDouble: (code: string) => string;
  readonly toDouble: (code: string) => string;
}

/** The next free column and sequence of a row, which docs/protocol.md numbers depth first. */
export interface RowLayout {
  column: number;
  sequence: number;
  /** Only an entity's own fields can be predicted. */
  readonly isSettable: boolean;
  /** How many lists it lies in. */
  readonly depth: number;
}

interface ViewMember {
  readonly type: string;
  readonly read: (row: string) => string;
  readonly write?: (value: string) => string;
}

interface MessageMember {
  readonly type: string;
  readonly initial?: string;
  readonly read: (json: string) => string;
  readonly write: (value: string) => string;
}

export function literal(text: string): string {
  return JSON.stringify(text).replaceAll(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function block(head: string, lines: readonly string[]): string[] {
  return [head, "{", ...lines.map((line) => line && `    ${line}`), "}"];
}

export function membersOf(type: string, ...reserved: string[]): Scope {
  return new Scope([...USED_MEMBERS, type, ...reserved]);
}

/** Declares the enums, structs and classes of one namespace, as the fields that need them are met. */
export class CsharpTypes {
  readonly declarations: string[][] = [];
  /** The members of `GameChoices`: each enum's options, as they are on the wire. */
  readonly choices: string[] = [];
  private readonly names = new Scope([...USED_TYPES, ...USED_MEMBERS]);

  scalar(field: ScalarField | PressField | { kind: "float" }, name: string): ScalarType {
    if (field.kind === "bool" || field.kind === "press")
      return { type: "bool", fromDouble: (code) => `${code} != 0`, toDouble: (code) => `${code} ? 1 : 0` };
    if (field.kind === "fixed" || field.kind === "float")
      return { type: "double", fromDouble: (code) => code, toDouble: (code) => code };
    if (field.kind === "int") {
      const type = field.min >= -(2 ** 31) && field.max < 2 ** 31 ? "int" : "long";
      return { type, fromDouble: (code) => `(${type})${code}`, toDouble: (code) => code };
    }
    const type = this.names.claim(name);
    const options = new Scope();
    const members = field.options.map((option) => `${options.claim(pascalCase(option))},`);
    this.declarations.push(block(`public enum ${type}`, members));
    this.choices.push(
      `public static readonly string[] ${type} = { ${field.options.map(literal).join(", ")} };`,
    );
    return { type, fromDouble: (code) => `(${type})${code}`, toDouble: (code) => `(int)${code}` };
  }

  /** A struct that reads an entity or an object from its row. `prefix` begins the names of the types within it. */
  viewStruct(name: string, prefix: string, schema: ValueSchema, layout: RowLayout): string {
    const type = this.names.claim(name);
    const properties = this.viewProperties(membersOf(type), prefix, schema, layout, "row");
    const head = ["private readonly Row row;", "", `internal ${type}(Row row) => this.row = row;`, ""];
    this.declarations.push(block(`public readonly struct ${type}`, [...head, ...properties]));
    return type;
  }

  viewProperties(
    members: Scope,
    prefix: string,
    schema: ValueSchema,
    layout: RowLayout,
    row: string,
  ): string[] {
    return Object.entries(schema).map(([name, field]) => {
      const { type, read, write } = this.viewMember(field, prefix + pascalCase(name), layout);
      const head = `public ${type} ${members.claim(pascalCase(name))}`;
      return write
        ? `${head} { get => ${read(row)}; set { ${write("value")} } }`
        : `${head} => ${read(row)};`;
    });
  }

  /** A class for a command, a reply, an event or an object in one. */
  messageClass(name: string, schema: ValueSchema): string {
    const type = this.names.claim(name);
    const members = membersOf(type);
    const fields = Object.entries(schema).map(([key, field]) => ({
      key: literal(key),
      name: members.claim(pascalCase(key)),
      ...this.messageMember(field, type + pascalCase(key), 0),
    }));
    this.declarations.push(
      block(`public sealed class ${type}`, [
        `public ${type}() { }`,
        "",
        ...block(
          `internal ${type}(Json json)`,
          fields.map((field) => `${field.name} = ${field.read(`json[${field.key}]`)};`),
        ),
        "",
        ...fields.map(
          (field) =>
            `public ${field.type} ${field.name} { get; set; }${field.initial ? ` = ${field.initial};` : ""}`,
        ),
        "",
        ...block("public Json ToJson()", [
          "var json = new Json();",
          ...fields.map((field) => `json[${field.key}] = ${field.write(field.name)};`),
          "return json;",
        ]),
      ]),
    );
    return type;
  }

  private viewMember(field: ValueField, name: string, layout: RowLayout): ViewMember {
    switch (field.kind) {
      case "text": {
        const sequence = layout.sequence++;
        return { type: "string", read: (row) => `${row}.Text(${sequence})` };
      }
      case "list": {
        const [sequence, depth] = [layout.sequence++, layout.depth + 1];
        const item = this.viewMember(field.item, `${name}Item`, {
          column: 0,
          sequence: 0,
          isSettable: false,
          depth,
        });
        const each = `item${depth}`;
        return {
          type: `ItemList<${item.type}>`,
          read: (row) => `${row}.List<${item.type}>(${sequence}, ${each} => ${item.read(each)})`,
        };
      }
      case "object": {
        const type = this.viewStruct(name, name, field.fields, layout);
        return { type, read: (row) => `new ${type}(${row})` };
      }
      case "optional": {
        const column = layout.column++;
        const { type, read, write } = this.viewMember(field.field, name, layout);
        return {
          type: `${type}?`,
          read: (row) => `${row}.Get(${column}) == 0 ? default(${type}?) : ${read(row)}`,
          write:
            write &&
            ((value) =>
              `row.Set(${column}, ${value}.HasValue ? 1 : 0); ${write(`${value}.GetValueOrDefault()`)}`),
        };
      }
      default: {
        const column = layout.column++;
        const { type, fromDouble, toDouble } = this.scalar(field, name);
        return {
          type,
          read: (row) => fromDouble(`${row}.Get(${column})`),
          write: layout.isSettable ? (value) => `row.Set(${column}, ${toDouble(value)});` : undefined,
        };
      }
    }
  }

  private messageMember(field: ValueField, name: string, depth: number): MessageMember {
    const each = `each${depth}`;
    switch (field.kind) {
      case "text":
        return {
          type: "string",
          initial: '""',
          read: (json) => `${json}.Text`,
          write: (value) => `(Json)${value}`,
        };
      case "list": {
        const item = this.messageMember(field.item, `${name}Item`, depth + 1);
        return {
          type: `IReadOnlyList<${item.type}>`,
          initial: `Array.Empty<${item.type}>()`,
          read: (json) => `${json}.Items.Select(${each} => ${item.read(each)}).ToArray()`,
          write: (value) => `Json.List(${value}.Select(${each} => ${item.write(each)}))`,
        };
      }
      case "object": {
        const type = this.messageClass(name, field.fields);
        return {
          type,
          initial: `new ${type}()`,
          read: (json) => `new ${type}(${json})`,
          write: (value) => `${value}.ToJson()`,
        };
      }
      case "optional": {
        const { type, initial, read, write } = this.messageMember(field.field, name, depth + 1);
        // Only the reference types have an initial value.
        const present = (value: string): string => write(initial ? value : `${value}.Value`);
        return {
          type: `${type}?`,
          read: (json) => `${json}.IsNull ? default(${type}?) : ${read(json)}`,
          write: (value) => `${value} == null ? Json.Null : ${present(value)}`,
        };
      }
      default:
        return this.messageScalar(field, name);
    }
  }

  private messageScalar(field: ScalarField | { kind: "float" }, name: string): MessageMember {
    const { type, fromDouble } = this.scalar(field, name);
    if (field.kind === "choice") {
      return {
        type,
        read: (json) => `(${type})Array.IndexOf(GameChoices.${type}, ${json}.Text)`,
        write: (value) => `(Json)GameChoices.${type}[(int)${value}]`,
      };
    }
    return {
      type,
      read: (json) => (field.kind === "bool" ? `${json}.Bool` : fromDouble(`${json}.Number`)),
      write: (value) => `(Json)${value}`,
    };
  }
}
