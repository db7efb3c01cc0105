import { fileURLToPath } from "node:url";
import { chromium, type Browser, type BrowserContextOptions, type Page } from "playwright-core";
import { findProgram } from "./programs.js";

const WAIT_MS = 30_000;
/** Chromium logs every 404 as an error, though from the API it only means "no room" or "no lobby". */
const API_SAYS_NONE = /status of 404 .* at http:\S+\/v1\//;

/** Left alone, Chromium calls its maker's servers. With these it can resolve nothing but this machine. */
const OFFLINE_FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--no-first-run",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];

/** With no GPU, a page that draws 60 frames a second takes most of a core. This leaves it about 15. */
const FEWER_FRAMES = `{
  const request = requestAnimationFrame;
  requestAnimationFrame = (draw) => setTimeout(() => request(draw), 55);
}`;

const DESKTOP = { viewport: { width: 1100, height: 720 } };
export const PHONE = { viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true };

export interface Tab {
  readonly page: Page;
  /** Uncaught errors, errors on the console, dialogs, and requests to another origin. */
  readonly problems: string[];
}

export async function launchBrowser(): Promise<Browser> {
  const executablePath = await findProgram("chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu", ...OFFLINE_FLAGS] });
}

/** Each page has a window of its own, so that none is throttled for being in the background. */
export async function newPage(browser: Browser, device: BrowserContextOptions): Promise<Page> {
  const page = await browser.newPage(device);
  await page.addInitScript(FEWER_FRAMES);
  return page;
}

export async function openTab(
  browser: Browser,
  url: string,
  device: BrowserContextOptions = DESKTOP,
): Promise<Tab> {
  const page = await newPage(browser, device);
  const problems: string[] = [];
  page.setDefaultTimeout(WAIT_MS);
  page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
  page.on("console", (message) => {
    const line = `${message.text()} at ${message.location().url}`;
    if (message.type() === "error" && !API_SAYS_NONE.test(line)) problems.push(line);
  });
  page.on("dialog", (dialog) => {
    problems.push(`A dialog opened: ${dialog.message()}`);
    void dialog.dismiss();
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) problems.push(`Asked for ${request.url()}`);
  });
  await page.goto(url);
  return { page, problems };
}

export async function saveScreenshot(page: Page, name: string): Promise<void> {
  await page.screenshot({ path: fileURLToPath(new URL(`../../test-output/${name}.png`, import.meta.url)) });
}
