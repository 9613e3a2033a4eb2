// Declares a test that gets a server and a tab of its own. The tests of a file share one browser.

import { after, before, test } from "node:test";

import { launchChromium } from "./chromium.js";
import { MapPage } from "./map-page.js";
import { Spoor } from "./spoor.js";

let browser;
before(async () => (browser = await launchChromium()));
after(() => browser?.close());

/** `body` gets `{spoor, map, browser}` and the test, for subtests. `options` are those of Playwright's browser context. */
export function mapTest(name, body, options) {
  declare(name, (...usual) => Spoor.start(...usual), body, options);
}

/** As `mapTest`, with a server that asks for tokens. `flags` go to `spoor serve`. */
export function guardedMapTest(name, flags, body) {
  declare(
    name,
    (...usual) => Spoor.startGuarded(...usual, ...flags),
    (given, context) => {
      // The browser logs every 401.
      given.map.expectsNetworkErrors = true;
      return body(given, context);
    },
  );
}

function declare(name, start, body, options) {
  test(name, { timeout: 180_000 }, async (context) => {
    // However slow the machine, a player who stands still stays online.
    const spoor = await start("--live-silence=10m", "--terrain-interval=200ms");
    try {
      const map = await MapPage.create(browser, options);
      try {
        await body({ spoor, map, browser }, context);
      } finally {
        await map.close();
      }
    } finally {
      await spoor.close();
    }
  });
}
