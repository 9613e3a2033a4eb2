// Starts the machine's own Chromium, headless and with its background networking off.

import { existsSync } from "node:fs";
import path from "node:path";

import { chromium } from "playwright-core";

function executable() {
  const folders = process.env.PATH.split(path.delimiter);
  const candidates = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => path.join(folder, name)),
  );
  const found = process.env.SPOOR_CHROMIUM || candidates.find(existsSync);
  if (!found) throw new Error("Chromium is not on PATH. Install it, or set SPOOR_CHROMIUM to its path.");
  return found;
}

export function launchChromium() {
  return chromium.launch({
    executablePath: executable(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      // No name resolves, so neither the page nor the browser can reach another host.
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}
