import { Ajv, type ValidateFunction } from "ajv";

interface OpenApiSchema {
  readonly properties?: Record<string, OpenApiSchema>;
  readonly additionalProperties?: OpenApiSchema | boolean;
  readonly items?: OpenApiSchema;
  readonly minimum?: number;
  readonly exclusiveMinimum?: boolean | number;
  readonly "x-kubernetes-preserve-unknown-fields"?: boolean;
}

export interface CrdList {
  readonly items: readonly {
    readonly spec: {
      readonly group: string;
      readonly names: { readonly kind: string };
      readonly versions: readonly { name: string; schema: { openAPIV3Schema: OpenApiSchema } }[];
    };
  }[];
}

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
}

/** Checks custom resources against their definitions. A field that the API server would drop is a fault. */
export class CrdSchemas {
  private readonly validators = new Map<string, ValidateFunction>();

  constructor(list: CrdList) {
    const ajv = new Ajv({ allErrors: true, strict: false, validateFormats: false });
    for (const { spec } of list.items) {
      for (const { name, schema } of spec.versions) {
        const root = schema.openAPIV3Schema;
        const properties = { ...root.properties, apiVersion: {}, kind: {}, metadata: {} };
        const validate = ajv.compile(closed({ ...root, properties }));
        this.validators.set(`${spec.group}/${name} ${spec.names.kind}`, validate);
      }
    }
  }

  faultsOf(manifest: Manifest): string[] {
    const { apiVersion, kind } = manifest;
    const validate = this.validators.get(`${apiVersion} ${kind}`);
    if (!validate) return [`${kind} of ${apiVersion} has no definition`];
    if (validate(manifest)) return [];
    return (validate.errors ?? []).map(({ instancePath, keyword, message, params }) =>
      keyword === "additionalProperties"
        ? `${kind}${instancePath}/${params.additionalProperty} is not a known field`
        : `${kind}${instancePath} ${message}`,
    );
  }
}

function closed(schema: OpenApiSchema): OpenApiSchema {
  const { properties, additionalProperties: others, items } = schema;
  const allowsOthers = !properties || schema["x-kubernetes-preserve-unknown-fields"] === true;
  return {
    ...schema,
    // A flag in OpenAPI, and the bound itself in JSON Schema.
    exclusiveMinimum: schema.exclusiveMinimum ? schema.minimum : undefined,
    items: items && closed(items),
    additionalProperties: typeof others === "object" ? closed(others) : (others ?? allowsOthers),
    properties:
      properties &&
      Object.fromEntries(Object.entries(properties).map(([key, child]) => [key, closed(child)])),
  };
}
