// What the page asks for and receives: live, in playback and in a hidden tab.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { position } from "../harness/events.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { eventually } from "../harness/wait.js";

/** The benchmark's viewers go by this too. */
const TRAFFIC = JSON.parse(await readFile(new URL("../page-traffic.json", import.meta.url), "utf8"));
const NOTHING = { type: "watch", roster: false };
const HERE = { instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4 };
/** What a page asks when it opens, or when someone joins. */
const ONE_OFFS = ["/v1/access", "/v1/logins", "/v1/paths", "/v1/privacy", "/v1/zones"];
const STEP_MS = 250;
const STEPS = 8;

/** Notes all that goes over the tab's socket, and each answer that it gets. */
function listen(page) {
  const heard = { sockets: [], watches: [], bytes: 0, frames: 0, granted: 0, answers: [] };
  page.on("websocket", (socket) => {
    heard.sockets.push(socket.url().replace(/^ws:\/\/[^/]*/, ""));
    socket.on("framesent", ({ payload }) => JSON.parse(payload).type === "watch" && heard.watches.push(JSON.parse(payload)));
    socket.on("framereceived", ({ payload }) => {
      heard.bytes += payload.length + 4;
      if (typeof payload !== "string") heard.frames++;
      else if (JSON.parse(payload).type === "watching") heard.granted++;
    });
  });
  page.on("response", async (response) => {
    // A slow server's answers may fail or be partial, and are then asked for again.
    const answer = response.url().includes("/v1/") && (await weigh(response).catch(() => null));
    if (answer && answer.isWhole) heard.answers.push(answer);
  });
  const watches = (watch) => eventually(() => assert.deepEqual([heard.watches.at(-1), heard.granted], [watch, heard.watches.length]));
  return { heard, watches };
}

function kindOf(address) {
  const { pathname, searchParams } = new URL(address, "http://127.0.0.1");
  return pathname + (searchParams.get("of") ?? "");
}

/** Its size is with its head, and before any compression. */
async function weigh(response) {
  const head = (await response.headersArray()).reduce((bytes, { name, value }) => bytes + name.length + value.length + 4, 19);
  const body = response.status() === 304 ? "" : await response.text();
  const isWhole = response.status() < 400 && !body.includes('"partial":true');
  return { kind: kindOf(response.url()), bytes: head + Buffer.byteLength(body), isWhole };
}

function setHidden(page, hidden) {
  return page.evaluate((hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, hidden);
}

mapTest("of 400 players on 20 instances, a live page receives under 3 kB/s, and any other none", async ({ spoor, map }) => {
  const instances = Array.from({ length: 20 }, (_, n) => String(n + 1));
  const names = (instanceId) => Array.from({ length: 20 }, (_, n) => `player${instanceId * 1000 + n}`);
  let step = 0;
  const xAt = () => 900.25 + 2 * step;
  /** Everyone runs. */
  const play = () => {
    const fields = { tick: 216_000 + 15 * ++step };
    return spoor.send(instances.flatMap((instanceId) => names(instanceId).map((name, n) => position(name, xAt(), 40.5 * n - 900, { instanceId, ...fields }))));
  };
  await spoor.send(instances.map((id) => ({ type: "heartbeat", instanceId: id, instanceName: `Factory server ${id}`, worldId: id.padStart(16, "0") })));
  await play();
  const { heard, watches } = listen(map.page);
  const openedMs = performance.now();
  await map.open(spoor.url, HERE);
  await map.says("#player-total", /400 online/);
  await map.shows({ status: "live", players: names("1") });
  assert.deepEqual([heard.sockets, heard.watches], [[TRAFFIC.socket], [TRAFFIC.watch]]);

  // The rates go by the game's time and the page's own periods, and so not by the speed of this machine.
  const bytes = heard.bytes;
  for (let left = STEPS; left > 0; left--) {
    const frames = heard.frames;
    await play();
    await eventually(() => assert.ok(heard.frames > frames));
  }
  await map.showsPlayer("player1019", xAt(), 40.5 * 19 - 900);
  const socketRate = ((heard.bytes - bytes) * 1000) / (STEPS * STEP_MS);
  const polls = Object.entries(TRAFFIC.polls).map(([path, gapMs]) => ({ path, kind: kindOf(path), gapMs }));
  const sizesOf = (kind) => heard.answers.filter((answer) => answer.kind === kind).map((answer) => answer.bytes);
  let rareRate = 0;
  for (const { path, gapMs } of polls.filter((poll) => poll.gapMs >= 60_000)) {
    rareRate += ((await weigh(await map.page.request.get(spoor.url + path))).bytes * 1000) / gapMs;
  }
  await eventually(() => {
    let rate = socketRate + rareRate;
    for (const { kind, gapMs } of polls.filter((poll) => poll.gapMs < 60_000)) {
      assert.ok(sizesOf(kind).length > 0, `no answer of ${kind}`);
      // The timeline's first answers have all of its bars, and the later ones only the last few.
      rate += ((kind.includes("activity") ? Math.min : Math.max)(...sizesOf(kind)) * 1000) / gapMs;
    }
    assert.ok(rate < 3000, `${rate} bytes a second`);
  });
  for (const kind of new Set(heard.answers.map((answer) => answer.kind))) {
    const gapMs = polls.find((poll) => poll.kind === kind)?.gapMs;
    assert.ok(gapMs || ONE_OFFS.includes(kind), `${kind} is not counted`);
    // A page that is starting asks a few times more.
    assert.ok(sizesOf(kind).length <= 6 + (performance.now() - openedMs) / (gapMs ?? Infinity), kind);
  }

  const pause = () => map.page.locator("#play").click();
  for (const [away, back] of [
    [pause, () => map.page.locator("#go-live").click()],
    [() => setHidden(map.page, true), () => setHidden(map.page, false)],
  ]) {
    await away();
    await watches(NOTHING);
    const frames = heard.frames;
    await play();
    await eventually(async () => assert.equal((await spoor.get("v1/at?time=now&player=player1000")).positions[0]?.x, xAt()));
    assert.equal(heard.frames, frames);
    await back();
    await watches(TRAFFIC.watch);
    await map.showsPlayer("player1000", xAt(), -900);
    await map.says("#player-total", /400 online/);
  }
  assert.equal(heard.sockets.length, 1);
});

guardedMapTest("a hidden tab goes on following a player, unless they are hidden meanwhile", ["--anonymous=live"], async ({ spoor, map }) => {
  const headers = { authorization: `Bearer ${spoor.token("--scope=admin")}` };
  const hide = (player) => fetch(`${spoor.url}/v1/players/${player}/privacy`, { method: "PUT", headers, body: '{"mode":"hidden"}' });
  await spoor.send([position("ada", 1, 2), position("bo", 3, 4), position("mallory", 5, 6)]);
  const { watches } = listen(map.page);
  await map.open(spoor.url, { ...HERE, follow: "ada" });
  await map.shows({ following: "ada", players: ["ada", "bo", "mallory"] });

  await setHidden(map.page, true);
  await watches(NOTHING);
  await hide("mallory");
  await map.until((state) => assert.ok(!JSON.stringify(state).includes("mallory")));
  await spoor.send([position("ada", 7, 8, { instanceId: "2" })]);
  await setHidden(map.page, false);
  await map.shows({ following: "ada", instance: "2", players: ["ada"] });

  await setHidden(map.page, true);
  await hide("ada");
  await map.shows({ following: null, players: [] });
});
