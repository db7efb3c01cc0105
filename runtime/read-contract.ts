import { Type, type TInteger } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { checkContract, checkValueSchema } from "../protocol/codec/contract.js";
import { isRecord } from "../protocol/codec/scalar.js";
import { CONTRACT_FORMAT, contractOf, type Contract } from "../protocol/contracts/contract.js";
import { messageOf } from "../protocol/errors.js";

/** How many a fleet remembers. */
export const MAX_CONTRACTS = 16;
/** Of one contract, as JSON without white space. */
export const MAX_CONTRACT_BYTES = 256 * 1024;
/** Of a file or a request that holds one, where it may be indented. */
export const MAX_CONTRACT_FILE_BYTES = 16 * MAX_CONTRACT_BYTES;
const MAX_COMPLAINT_LENGTH = 500;

export const ContractId = Type.String({ pattern: "^[0-9a-f]{16}$", description: "A view version." });
const Version = (minimum: number): TInteger => Type.Integer({ minimum, maximum: Number.MAX_SAFE_INTEGER });
const Fields = Type.Record(Type.String(), Type.Unknown());
const Messages = Type.Record(Type.String(), Fields);

/** The fields themselves are checked as a game's are, which bounds their depth and names the faulty one. */
export const ContractJson = Type.Object(
  {
    format: Type.Literal(CONTRACT_FORMAT),
    viewVersion: ContractId,
    name: Type.String(),
    contractVersion: Type.Optional(Version(1)),
    tickRate: Type.Integer(),
    frames: Type.Optional(Type.Object({ rulesVersion: Version(0) }, { additionalProperties: false })),
    input: Fields,
    view: Fields,
    commands: Messages,
    replies: Messages,
    events: Messages,
  },
  { additionalProperties: false, description: "As `matchfleet contract export` writes it." },
);

/** For parsed JSON from a file, a route or a link. Throws a TypeError that names the first mistake. */
export function readContract(json: unknown): Contract {
  try {
    return checked(json);
  } catch (error) {
    throw new TypeError(
      messageOf(error)
        .replace(/^Invalid game: /, "")
        .slice(0, MAX_COMPLAINT_LENGTH),
    );
  }
}

function checked(json: unknown): Contract {
  if (!isRecord(json) || json.format === undefined)
    throw new Error('it has no "format"; write one with matchfleet contract export');
  if (typeof json.format === "number" && json.format > CONTRACT_FORMAT)
    throw new Error(`it has format ${json.format}, and this release reads format ${CONTRACT_FORMAT}`);
  const mistake = Value.Errors(ContractJson, json).First();
  if (mistake) throw new Error(`${mistake.path.slice(1).replaceAll("/", ".")}: ${mistake.message}`);
  checkContract(json);
  const given = json as unknown as Contract;
  for (const part of ["commands", "replies", "events"] as const) {
    for (const [name, fields] of Object.entries(given[part])) checkValueSchema(`${part}.${name}`, fields);
  }
  const contract = contractOf(given);
  const bytes = Buffer.byteLength(JSON.stringify(contract));
  if (bytes > MAX_CONTRACT_BYTES)
    throw new Error(`it takes ${bytes} bytes; the limit is ${MAX_CONTRACT_BYTES}`);
  if (contract.viewVersion !== given.viewVersion) {
    throw new Error(
      "its viewVersion is not that of its fields: it was edited, or its keys were sorted; export it again",
    );
  }
  return contract;
}
