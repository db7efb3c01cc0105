/** Opens the operator's routes of `matchfleet dev`. It is no secret, so it is for loopback alone. */
export const DEVELOPMENT_ADMIN_KEY = "matchfleet-development-key";

export const LOOPBACK = "127.0.0.1";

export function isLoopback(hostname: string): boolean {
  return /^(?:localhost|127(?:\.\d{1,3}){3}|::1|\[::1\])$/i.test(hostname);
}
