import { Type } from "@sinclair/typebox";
import {
  ContractId,
  ContractJson,
  MAX_CONTRACT_FILE_BYTES,
  MAX_CONTRACTS,
} from "../../runtime/read-contract.js";
import { oneOf } from "../../runtime/settings.js";
import { addContract, findContract, listContracts, retireContract } from "../fleet/manage-contracts.js";
import type { Context } from "../core/context.js";
import { routesFor } from "./callers.js";
import { pageOf, problems } from "./schemas.js";
import type { Api } from "./services.js";

const route = routesFor("operator", "operators");

const ContractParams = Type.Object({ id: ContractId });
const ContractListing = Type.Object({
  viewVersion: Type.String(),
  game: Type.String(),
  contractVersion: Type.Integer(),
  state: oneOf(["active", "retired", "unknown"], {
    description: "`unknown` is run by a host that has not reported its fields.",
  }),
  hosts: Type.Integer({ description: "The hosts whose own contract it is." }),
  servedBy: Type.Integer({ description: "The hosts that would give its clients a new match." }),
  players: Type.Integer({ description: "Connected now." }),
});

export function addContractRoutes(api: Api, context: Pick<Context, "store" | "clock" | "logger">): void {
  api.get(
    "/v1/admin/contracts",
    route({ summary: "List contracts, with their players", response: { 200: pageOf(ContractListing) } }),
    async () => ({ items: await listContracts(context), next: null }),
  );

  api.get(
    "/v1/admin/contracts/:id",
    route({
      summary: "Read a contract",
      params: ContractParams,
      response: { 200: ContractJson, ...problems("not_found") },
    }),
    (request) => findContract(context, request.params.id),
  );

  api.post(
    "/v1/admin/contracts",
    {
      ...route({
        summary: "Add a contract, or bring back a retired one",
        description: `The fleet keeps ${MAX_CONTRACTS}, and forgets the one that has gone unused for longest.`,
        body: ContractJson,
        response: { 200: Type.Object({ viewVersion: ContractId }), ...problems("body_too_large") },
      }),
      bodyLimit: MAX_CONTRACT_FILE_BYTES,
    },
    async (request) => ({ viewVersion: await addContract(context, request.body) }),
  );

  api.delete(
    "/v1/admin/contracts/:id",
    route({
      summary: "Retire a contract",
      description: "Its clients finish their matches, and get `outdated_client` when they ask for another.",
      params: ContractParams,
      response: {
        200: Type.Object({ viewVersion: ContractId }),
        ...problems("not_found", "contract_in_use"),
      },
    }),
    async ({ params }) => {
      await retireContract(context, params.id);
      return { viewVersion: params.id };
    },
  );
}
