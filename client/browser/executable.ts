/** Finds the user's Chromium or Chrome. */
import { statSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

const USUAL_NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];
const USUAL_PLACES: Partial<Record<typeof Deno.build.os, string[]>> = {
  darwin: [
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  ],
  windows: [String.raw`C:\Program Files\Google\Chrome\Application\chrome.exe`],
};

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch (error) {
    // A folder on the PATH may be missing or closed to us. A permission that Deno lacks is the user's to give.
    if (error instanceof Deno.errors.NotCapable) throw error;
    return false;
  }
}

function placesOf(nameOrPath: string): string[] {
  if (/[\\/]/.test(nameOrPath)) return [resolve(nameOrPath)];
  const folders = (Deno.env.get("PATH") ?? "").split(delimiter).filter(Boolean);
  const suffix = Deno.build.os === "windows" ? ".exe" : "";
  return folders.map((folder) => join(folder, nameOrPath + suffix));
}

/** The path of the browser that the user has named, or else of the first usual one, if it is there. */
export function findBrowser(given?: string): string | undefined {
  if (given !== undefined) return placesOf(given).find(isFile);
  return [...USUAL_NAMES.flatMap(placesOf), ...USUAL_PLACES[Deno.build.os] ?? []].find(isFile);
}

/** The same, but it throws an error that says what to install. */
export function requireBrowser(given?: string): string {
  const path = findBrowser(given);
  if (path !== undefined) return path;
  if (given !== undefined) throw new Error(`There is no browser at "${given}"`);
  throw new Error(
    "Rendering needs Chromium or Chrome, and neither is on the PATH. " +
      "Install one (on Debian: apt-get install chromium), or name it with --browser PATH",
  );
}
