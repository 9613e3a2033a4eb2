// Keeping a token, judging it, and noticing that it has ended.

import assert from "node:assert/strict";
import { test } from "node:test";

import { AccessWatch } from "../../../web/api/access-watch.js";
import { ApiClient } from "../../../web/api/client.js";
import { ApiError } from "../../../web/api/http.js";
import { TokenStore } from "../../../web/api/token-store.js";
import { abilitiesOf, parseToken } from "../../../web/logic/access.js";
import { PlaybackClock, SETTLE_MS } from "../../../web/logic/playback-clock.js";
import { Admission } from "../../../web/model/admission.js";

const BASE = "http://127.0.0.1/games/";

function storage() {
  const items = new Map();
  return {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => items.set(key, value),
    removeItem: (key) => items.delete(key),
  };
}

const storages = () => ({ sessionStorage: storage(), localStorage: storage() });

/** An admission whose server answers each token with scopes, or with an error. */
function admitting(answers, kept) {
  const store = new TokenStore(BASE, storages());
  if (kept) store.write(kept, false);
  const connect = (token) => ({
    async access() {
      const answer = answers[token] ?? new ApiError("bad signature", 401);
      if (answer instanceof Error) throw answer;
      return { scopes: answer };
    },
  });
  return { store, admission: new Admission(connect, store) };
}

test("admin can do everything on the map, and ingest nothing", () => {
  assert.deepEqual(abilitiesOf(["admin"]), { live: true, history: true, moderate: true, admin: true });
  assert.deepEqual(abilitiesOf(["moderate"]), { live: true, history: true, moderate: true, admin: false });
  assert.deepEqual(abilitiesOf(["ingest"]), { live: false, history: false, moderate: false, admin: false });
});

test("a token is found however it was copied, and other text is not one", () => {
  for (const text of [" a.b-c_d\n", "a.b-\r\nc_d", '"a.b-c_d"', "Bearer a.b-c_d", "'Authorization: Bearer a.b-c_d'"]) {
    assert.equal(parseToken(text), "a.b-c_d", text);
  }
  for (const text of ["", "a.b…", "http://127.0.0.1/", "a,b"]) assert.equal(parseToken(text), null, text);
});

test("only a remembered token reaches a new tab, and only under the same path", () => {
  const first = storages();
  const newTab = (base) => new TokenStore(base, { ...first, sessionStorage: storage() }).read();
  new TokenStore(BASE, first).write("kept", true);
  assert.deepEqual([newTab(`${BASE}#x=1`), newTab("http://127.0.0.1/other/")], ["kept", null]);
  new TokenStore(BASE, first).write("brief", false);
  assert.deepEqual([new TokenStore(BASE, first).read(), newTab(BASE)], ["brief", null]);
});

test("a browser that forbids storage keeps nothing, and says so", () => {
  const store = new TokenStore(BASE, new Proxy({}, { get: () => assert.fail("forbidden") }));
  assert.deepEqual([store.write("a", true), store.read()], [false, null]);
});

test("a refused token is forgotten, and the page falls back on what is open to everyone", async () => {
  const { store, admission } = admitting({ old: new ApiError("the token has expired", 401), null: ["live"] }, "old");
  const { pass, problem } = await admission.resume();
  assert.deepEqual([pass, store.read()], [{ token: null, access: { scopes: ["live"] } }, null]);
  assert.match(problem, /expired/);
});

test("a server that is away does not cost the viewer their token", async () => {
  const { store, admission } = admitting({ good: new ApiError("The server cannot be reached.", 0) }, "good");
  await assert.rejects(admission.resume(), /cannot be reached/);
  assert.equal(store.read(), "good");
  assert.match((await admission.check("good")).problem, /cannot be reached/);
});

test("the token travels in a header and a subprotocol, and the server's date sets the time", async () => {
  const seen = [];
  async function fetch(url, { headers }) {
    seen.push([url, headers.authorization]);
    return Response.json({}, { headers: { date: new Date(86_400_000).toUTCString() } });
  }
  class WebSocket {
    constructor(url, protocols) {
      seen.push([url, protocols]);
    }
  }
  const api = new ApiClient(BASE, { token: "abc", fetch, WebSocket });
  assert.equal((await api.access()).nowMs, 86_400_000);
  api.openLive();
  assert.deepEqual(seen, [
    [`${BASE}v1/access`, "Bearer abc"],
    ["ws://127.0.0.1/games/v1/live?format=compact", ["spoor.v1", "spoor.bearer.abc"]],
  ]);
});

test("access is asked after on a doubt and at expiry, and ends only when the server says so", async () => {
  const access = { scopes: ["live"], expiresMs: 30_000, signIn: true, nowMs: 0 };
  const answers = [new ApiError("away", 0), access, new ApiError("expired", 401)];
  let changes = 0;
  const api = { access: async () => (answers[0] instanceof Error ? Promise.reject(answers.shift()) : answers.shift()) };
  const watch = new AccessWatch(api, access, () => changes++);
  await watch.poll(1000);
  assert.equal(answers.length, 3);
  watch.doubt();
  await watch.poll(2000);
  await watch.poll(30_000);
  assert.deepEqual([answers.length, changes], [1, 0]);
  for (const nowMs of [33_000, 36_000]) await watch.poll(nowMs);
  assert.equal(changes, 1);
});

test("the clock never enters a mode that the viewer may not see", () => {
  const live = new PlaybackClock({ live: true, history: false });
  live.toggle(9000);
  live.step(-1, 9000);
  assert.equal(live.mode, "live");

  const past = new PlaybackClock({ live: false, history: true });
  Object.assign(past, { playing: true, speed: 100 });
  past.advance(1000, 9000);
  assert.deepEqual([past.mode, past.playing, past.timeMs], ["playback", false, 9000 - SETTLE_MS]);
});
