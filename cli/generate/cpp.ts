import { named, type Contract } from "../../protocol/contracts/contract.js";
import { stringLiteral, unreserved } from "./cpp-names.js";
import { CppTypes } from "./cpp-types.js";
import { pascalCase, Scope, snakeCase } from "./names.js";

/** Microsoft's compiler takes no literal of over 64 KiB, so the contract is joined from pieces at run time. */
const CONTRACT_PIECES = /.{1,90}/gsu;

/** One header, which gives the game's types over sdks/cpp. */
export function generateCpp(contract: Contract, options: { namespace?: string }): string {
  const namespace =
    options.namespace?.split(/\.|::/).map(unreserved).join("::") ?? defaultNamespace(contract);
  const names = new Scope([
    "Input",
    "View",
    "Changes",
    "Room",
    "TypedRoom",
    "ContractJson",
    "FromJson",
    "ToJson",
  ]);
  const types = new CppTypes(names);
  types.declareStruct("Input", contract.input);
  types.declareStruct("View", contract.view);
  types.declareChanges("Changes", contract.view);

  const commands = Object.entries(contract.commands).map(([name, fields]) => {
    const args = types.declareStruct(names.claim(`${pascalCase(name)}Args`), fields);
    const schema = named(contract.replies, name);
    const reply = schema
      ? types.declareStruct(names.claim(`${pascalCase(name)}Reply`), schema)
      : "::matchfleet::Json";
    const method = names.claim(`Call${pascalCase(name)}`);
    return `  void ${method}(const ${args}& args = {}, ::matchfleet::Done<${reply}> done = {}) const {
    Command(${stringLiteral(name)}, args, std::move(done));
  }\n`;
  });
  const events = Object.entries(contract.events).map(([name, fields]) => {
    const data = types.declareStruct(names.claim(`${pascalCase(name)}Event`), fields);
    return `  void ${names.claim(`On${pascalCase(name)}`)}(std::function<void(const ${data}&)> listener) const {
    Listen(${stringLiteral(name)}, std::move(listener));
  }\n`;
  });
  const pieces = JSON.stringify(contract).match(CONTRACT_PIECES)!;

  return `// Written by \`matchfleet generate --lang cpp\` for ${contract.name}, contract ${contract.viewVersion}. Do not edit.
#pragma once

#include <matchfleet/typed.h>

namespace ${namespace} {

/// For matchfleet::ClientOptions.
inline std::string ContractJson() {
  static constexpr const char* kPieces[] = {
${pieces.map((piece) => `      ${stringLiteral(piece)},\n`).join("")}  };
  std::string text;
  for (const char* piece : kPieces) text += piece;
  return text;
}

${types.declarations.join("\n")}
class Room : public ::matchfleet::TypedRoom<Input, View, Changes> {
 public:
  using TypedRoom::TypedRoom;
${[...commands, ...events].map((method) => `\n${method}`).join("")}};

}  // namespace ${namespace}
`;
}

/** With a suffix, since a game may be named as a global function is, such as `time` or `main`. */
function defaultNamespace({ name }: Contract): string {
  return `${snakeCase(name)}_game`;
}
