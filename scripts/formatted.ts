import { format, resolveConfig } from "prettier";

/** Generated text as the formatter would leave it at that path. */
export async function formatted(filepath: string, text: string): Promise<string> {
  return format(text, { ...(await resolveConfig(filepath)), filepath });
}
