import type { Field } from "../../protocol/codec/contract.js";
import { Scalar } from "../../protocol/codec/scalar.js";
import type { ViewSchema } from "../../protocol/fields.js";
import { stringLiteral, unreserved } from "./cpp-names.js";
import { pascalCase, Scope, snakeCase } from "./names.js";

type Schema = Readonly<Record<string, Field>>;

interface Member {
  readonly key: string;
  readonly name: string;
  readonly type: string;
  readonly initial?: string;
}

const isInt32 = (value: number): boolean => value >= -(2 ** 31) && value < 2 ** 31;

/** Declares a contract's structs and enums, each after those that it uses, with their conversions to and from JSON. */
export class CppTypes {
  readonly declarations: string[] = [];
  private readonly structs = new Map<Schema, Member[]>();

  constructor(private readonly names: Scope) {}

  /** `name` must have been claimed. */
  declareStruct(name: string, schema: Schema): string {
    const scope = new Scope();
    const members = Object.entries(schema).map(([key, field]): Member => {
      const type = this.typeOf(field, name + pascalCase(key));
      return { key, name: unreserved(scope.claim(snakeCase(key))), type, initial: initialOf(field) };
    });
    this.structs.set(schema, members);
    const reads = members.map((each) => `FromJson(json[${stringLiteral(each.key)}], value.${each.name});`);
    this.declarations.push(
      struct(name, members) +
        conversion("FromJson", name, reads) +
        conversion("ToJson", name, members.map(put)),
    );
    return name;
  }

  /** What a prediction may set: any field of any entity. The view must have been declared. */
  declareChanges(name: string, view: ViewSchema): void {
    const collections = this.structs.get(view)!.flatMap((collection): Member[] => {
      const field = view[collection.key]!;
      if (field.kind !== "collection") return [];
      const entity = this.names.claim(name + pascalCase(collection.key));
      const members = this.structs
        .get(field.fields)!
        .map((each): Member => ({ key: each.key, name: each.name, type: `std::optional<${each.type}>` }));
      const writes = members.map((each) => `if (value.${each.name}) ${put(each)}`);
      this.declarations.push(struct(entity, members) + conversion("ToJson", entity, writes));
      return [{ ...collection, type: `std::map<int, ${entity}>` }];
    });
    this.declarations.push(struct(name, collections) + conversion("ToJson", name, collections.map(put)));
  }

  private typeOf(field: Field, wanted: string): string {
    switch (field.kind) {
      case "bool":
      case "press":
        return "bool";
      case "int":
        return isInt32(field.min) && isInt32(field.max) ? "std::int32_t" : "std::int64_t";
      case "fixed":
      case "float":
        return "double";
      case "text":
        return "std::string";
      case "choice":
        return this.declareEnum(this.names.claim(wanted), field.options);
      case "optional":
        return `std::optional<${this.typeOf(field.field, wanted)}>`;
      case "list":
        return `std::vector<${this.typeOf(field.item, `${wanted}Item`)}>`;
      case "object":
        return this.declareStruct(this.names.claim(wanted), field.fields);
      case "collection":
        return `std::map<int, ${this.declareStruct(this.names.claim(`${wanted}Entity`), field.fields)}>`;
    }
  }

  private declareEnum(name: string, options: readonly string[]): string {
    const scope = new Scope();
    const enumerators = options.map((option) => scope.claim(`k${pascalCase(option)}`));
    const texts = `{${options.map(stringLiteral).join(", ")}}`;
    this.declarations.push(
      `enum class ${name} { ${enumerators.join(", ")} };
inline void FromJson(const ::matchfleet::Json& json, ${name}& value) {
  ::matchfleet::ChoiceFromJson(json, value, ${texts});
}
inline void ToJson(${name} value, ::matchfleet::Json& json) {
  ::matchfleet::ChoiceToJson(value, json, ${texts});
}
`,
    );
    return name;
  }
}

/** A number starts as near to 0 as its range allows, as an input that is left out does. */
function initialOf(field: Field): string | undefined {
  if (field.kind !== "int" && field.kind !== "fixed") return undefined;
  const scalar = new Scalar("", field);
  const neutral = Number(scalar.decode(scalar.neutralCode));
  if (neutral === 0) return undefined;
  return field.kind === "fixed" && Number.isInteger(neutral) ? neutral.toExponential() : `${neutral}`;
}

function put({ key, name }: Member): string {
  return `::matchfleet::PutMember(json, ${stringLiteral(key)}, value.${name});`;
}

function struct(name: string, members: readonly Member[]): string {
  const lines = members.map((each) => `  ${each.type} ${each.name}{${each.initial ?? ""}};\n`);
  return `struct ${name} {\n${lines.join("")}};\n`;
}

/** A parameter that would be unused has no name, or compilers would warn of it. */
function conversion(name: "FromJson" | "ToJson", type: string, statements: readonly string[]): string {
  const [json, value] = statements.length > 0 ? [" json", " value"] : ["", ""];
  const [parameters, body] =
    name === "FromJson"
      ? [`const ::matchfleet::Json&${json}, ${type}&${value}`, statements]
      : [
          `const ${type}&${value}, ::matchfleet::Json& json`,
          ["json = ::matchfleet::Json::Object();", ...statements],
        ];
  return `inline void ${name}(${parameters}) {\n${body.map((line) => `  ${line}\n`).join("")}}\n`;
}
