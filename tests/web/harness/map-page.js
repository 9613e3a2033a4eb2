// The map in a browser tab: what it says it drew, what its canvas holds, and all that went wrong in it.

import assert from "node:assert/strict";

import { Colours } from "../../../web/logic/colours.js";
import { assertNear } from "./near.js";
import { eventually, PATIENCE_MS } from "./wait.js";

/** The browser itself logs these, whatever the page does about them. */
const NETWORK_ERROR = /^(Failed to load resource|WebSocket connection to)/;

export class MapPage {
  /** @type {URL[]} Everything that the page has asked for, sockets included. */
  requests = [];
  /** Set by a test that takes the server away on purpose. */
  expectsNetworkErrors = false;
  /** @type {string[]} The origins, besides the map's, to which a test sends the tab. */
  mayVisit = [];
  #errors = [];
  #base;

  /** Makes a tab, with nothing in it until `open`. `options` are those of Playwright's browser context. */
  static async create(browser, options = {}) {
    const context = await browser.newContext({ viewport: { width: 1200, height: 760 }, timezoneId: "UTC", ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    await context.grantPermissions(["clipboard-read", "clipboard-write"]);
    return new MapPage(await context.newPage());
  }

  constructor(page) {
    this.page = page;
    page.on("request", (request) => this.requests.push(new URL(request.url())));
    page.on("websocket", (socket) => this.requests.push(new URL(socket.url().replace(/^ws/, "http"))));
    page.on("pageerror", (error) => this.#errors.push(error.stack ?? error.message));
    // Violations of the Content-Security-Policy arrive here too.
    page.on("console", (message) => message.type() === "error" && this.#errors.push(message.text()));
  }

  /** Loads the page at `base`, with the fields of `link` in its fragment. */
  async open(base, link = {}) {
    this.#base = base;
    const url = `${base}/#${new URLSearchParams(link)}`;
    // The browser drops a navigation that meets the page's own rewriting of its address, so the page follows the link itself.
    const following = this.page.evaluate(async (url) => {
      const [from, to] = [new URL(location.href), new URL(url)];
      if (from.href.split("#")[0] !== to.href.split("#")[0] || from.hash === to.hash) return false;
      await new Promise((resolve) => {
        addEventListener("hashchange", resolve, { once: true });
        location.assign(url);
      });
      return true;
    }, url);
    // A page that is being reloaded cannot answer.
    return (await following.catch(() => false)) ? null : this.page.goto(url);
  }

  /** Closes the tab, and fails if it logged an error or asked for anything from elsewhere. */
  async close() {
    const errors = this.#errors.filter((error) => !(this.expectsNetworkErrors && NETWORK_ERROR.test(error)));
    await this.page.context().close();
    assert.deepEqual(errors, []);
    assert.deepEqual(
      this.requests.map(String).filter((url) => ![this.#base, ...this.mayVisit].some((base) => url.startsWith(`${base}/`))),
      [],
    );
  }

  /** What was last drawn. The map starts only once the server has admitted the page, which is after it has loaded. */
  state() {
    return eventually(() => this.page.evaluate(() => spoorMap.state()));
  }

  /** Waits until `check` accepts the state without throwing, and returns that state. */
  until(check) {
    return eventually(async () => {
      const state = await this.state();
      await check(state);
      return state;
    });
  }

  /** Waits until the state has these fields. `players` is given as sorted names. */
  shows(fields) {
    return this.until((state) => {
      const seen = { ...state, players: state.players.map(({ playerId }) => playerId).sort() };
      assert.deepEqual(Object.fromEntries(Object.keys(fields).map((key) => [key, seen[key]])), fields);
    });
  }

  /** Waits until a player is at a spot, and returns them. */
  async showsPlayer(name, x, y, tolerance = 0.01) {
    const find = (state) => state.players.find(({ playerId }) => playerId === name);
    return find(await this.until((state) => assertNear(find(state), { x, y }, tolerance)));
  }

  /** Waits until a visible element has some text. */
  says(selector, pattern) {
    return eventually(async () => {
      const element = this.page.locator(selector);
      assert.ok(await element.isVisible(), `${selector} is not visible`);
      assert.match(await element.innerText(), pattern);
    });
  }

  /** The states of the next frames. */
  frames(count) {
    return this.page.evaluate(async (count) => {
      const states = [];
      while (states.length < count) {
        await new Promise(requestAnimationFrame);
        states.push(spoorMap.state());
      }
      return states;
    }, count);
  }

  /** Where a tile is in the browser's window, for a mouse or a finger. */
  async pointAt(x, y) {
    const [{ view }, box] = [await this.state(), await this.page.locator("#map").boundingBox()];
    return [box.x + box.width / 2 + (x - view.x) * view.zoom, box.y + box.height / 2 + (y - view.y) * view.zoom];
  }

  /** Waits until a tile is in the middle of the part of the map that nothing covers. */
  framesOn(x, y) {
    return eventually(async () => {
      const [[left, top], box] = [await this.pointAt(x, y), await this.page.locator("#visible-part").boundingBox()];
      assertNear({ x: left, y: 0 }, { x: box.x + box.width / 2, y: 0 }, 1);
      // The map does not hop when a banner comes or goes afterwards, which moves the middle by half of its height.
      assertNear({ x: 0, y: top }, { x: 0, y: box.y + box.height / 2 }, 40);
    });
  }

  /** The `[red, green, blue]` of some device pixels in a row, from a spot rightwards. */
  async pixelsAt(x, y, count = 1) {
    const bytes = await this.page.evaluate(
      ([x, y, count]) => {
        const [canvas, { view }] = [document.getElementById("map"), spoorMap.state()];
        const { width, height } = canvas.getBoundingClientRect();
        const left = Math.floor((width / 2 + (x - view.x) * view.zoom) * devicePixelRatio);
        const top = Math.floor((height / 2 + (y - view.y) * view.zoom) * devicePixelRatio);
        if (left < 0 || top < 0 || left + count > canvas.width || top >= canvas.height) throw new Error("off the canvas");
        return [...canvas.getContext("2d").getImageData(left, top, count, 1).data];
      },
      [x, y, count],
    );
    return Array.from({ length: count }, (_, n) => bytes.slice(4 * n, 4 * n + 3));
  }

  /** How strongly the canvas has a player's colour within two pixels of a tile: 1 for their marker, 0 for grey. */
  async inkAt(playerId, x, y) {
    const pixels = await this.page.evaluate(
      ([x, y]) => {
        const [canvas, { view }] = [document.getElementById("map"), spoorMap.state()];
        const left = canvas.width / 2 + (x - view.x) * view.zoom * devicePixelRatio;
        const top = canvas.height / 2 + (y - view.y) * view.zoom * devicePixelRatio;
        if (left < 0 || top < 0 || left > canvas.width || top > canvas.height) throw new Error("off the canvas");
        return [...canvas.getContext("2d").getImageData(left - 2, top - 2, 5, 5).data];
      },
      [x, y],
    );
    const hue = withoutGrey(
      new Colours()
        .of(playerId)
        .match(/\w\w/g)
        .map((hex) => parseInt(hex, 16)),
    );
    const shares = Array.from({ length: 25 }, (_, n) => dot(withoutGrey(pixels.slice(4 * n, 4 * n + 3)), hue));
    return Math.max(...shares) / dot(hue, hue);
  }

  /** Waits until a player's marker or trail is painted on a tile. */
  paints(playerId, x, y, what) {
    return eventually(async () => {
      const ink = await this.inkAt(playerId, x, y);
      assert.ok(ink > { marker: 0.95, trail: 0.25 }[what], `no ${what} of ${playerId} at ${x}, ${y}: ${ink}`);
    });
  }

  async assertUnpainted(playerId, x, y) {
    const ink = await this.inkAt(playerId, x, y);
    assert.ok(ink < 0.1, `the colour of ${playerId} is at ${x}, ${y}: ${ink}`);
  }

  /** Goes to a time as a viewer in UTC would. */
  async seek(timeMs) {
    await this.page.locator("#time").click();
    await this.page.locator("#jump-time").fill(new Date(timeMs).toISOString().replace(/(:00)?\.000Z$/, ""));
    await this.page.locator("#jump-time").press("Enter");
    return this.shows({ mode: "playback", timeMs, status: "ready" });
  }

  clipboard() {
    return this.page.evaluate(() => navigator.clipboard.readText());
  }
}

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const withoutGrey = (rgb) => rgb.map((channel) => channel - (rgb[0] + rgb[1] + rgb[2]) / 3);
