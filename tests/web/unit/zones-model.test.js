// What the page holds of zones and alerts, when it asks again, and how an edit meets the edits of others.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settled } from "node:timers/promises";

import { ApiError } from "../../../web/api/http.js";
import { Revisions } from "../../../web/api/revisions.js";
import { formatLink, parseLink } from "../../../web/logic/link.js";
import { AlertReplay } from "../../../web/model/alert-replay.js";
import { Inquiry } from "../../../web/model/inquiry.js";
import { linkView } from "../../../web/model/linked-view.js";
import { MapModel } from "../../../web/model/map-model.js";
import { Zones } from "../../../web/model/zones.js";

const HERE = { instanceId: "1", surface: "nauvis" };
const ADMIN = { live: true, history: true, actions: true, admin: true };
const NOW_MS = Date.now();
const REACTOR = { name: "reactor", ...HERE, area: [0, 0, 9, 9], on: ["enter"] };
const alert = (playerId, timeMs, fields = {}) => ({ alertId: playerId, zone: "reactor", trigger: "enter", playerId, ...HERE, x: 1, y: 2, timeMs, ...fields });

/** A page on a server whose `zones` and `alerts` a test changes, and then announces with `revise`. */
function page(can = ADMIN) {
  const server = { zones: [REACTOR], alerts: [], asked: [] };
  const [revisions, known] = [new Revisions(), { directives: "0" }];
  revisions.accept({ ...known });
  async function send(method, route, { names, body, headers }) {
    server.asked.push(`${method} ${route}`);
    if (method === "GET") return { zones: server.zones, alerts: server.alerts, partial: false };
    if (method === "POST") return { alerts: server.alerts, count: server.alerts.length, partial: false };
    const others = server.zones.filter(({ name }) => name !== names.name);
    if (headers["if-none-match"] && others.length < server.zones.length) throw new ApiError("It exists.", 412);
    server.zones = [...others, { ...names, ...body }];
    return server.zones.at(-1);
  }
  const api = { revisions, send, paths: async () => ({ sessions: [], partial: false }) };
  const model = new MapModel(api, can, NOW_MS - (can.delayMs ?? 0));
  model.enter(HERE);
  const view = linkView(model);
  const zones = new Zones(model, new AlertReplay(model, new Inquiry(model, api), { placeSettled: () => true }, api), api);
  let localMs = 0;
  async function pass(seconds = 10) {
    for (let second = 0; second < seconds; second++) {
      zones.poll((localMs += 1000));
      await settled();
    }
  }
  const revise = (name) => revisions.accept({ ...Object.assign(known, { [name]: `${known[name]}+` }) });
  const open = (fragment) => [view, zones.replay].forEach((part) => part.open(parseLink(fragment)));
  const fragment = () => formatLink({ ...view.toLink(), ...zones.replay.toLink() });
  return { server, model, zones, editor: zones.editor, pass, revise, open, fragment };
}

test("each list is fetched once for each of its revisions, and the public fetches neither", async () => {
  const { server, pass, revise } = page();
  await pass(600);
  revise("alerts");
  await pass(600);
  revise("zones");
  await pass(600);
  assert.deepEqual(server.asked, ["GET v1/zones", "GET v1/alerts", "GET v1/alerts", "GET v1/zones"]);

  const stranger = page({ live: true, history: true, actions: false });
  stranger.zones.show(true);
  await stranger.pass();
  assert.deepEqual([stranger.server.asked, stranger.zones.shown], [[], false]);
});

test("an alert is news if it was raised since the page opened, until it is dismissed or its player is hidden", async () => {
  const { server, zones, pass, revise } = page();
  const fresh = () => zones.fresh.map(({ playerId }) => playerId);
  server.alerts = [alert("ada", NOW_MS - 1000), alert("late", NOW_MS - 60_000, { lateMs: 120_000 }), alert("old", NOW_MS - 60_000)];
  await pass();
  assert.deepEqual(fresh(), ["ada", "late"]);
  zones.dismissFresh();
  server.alerts = [alert("bo", NOW_MS + 61_000), ...server.alerts];
  revise("alerts");
  await pass();
  assert.deepEqual(fresh(), ["bo"]);

  zones.replay.watch(zones.fresh[0]);
  revise("directives");
  assert.deepEqual([fresh(), zones.replay.watched], [[], null]);
  server.alerts = server.alerts.slice(1);
  await pass();
  assert.deepEqual(fresh(), []);
});

test("a film has neither zones nor alerts", async () => {
  const { model, pass } = page();
  await pass();
  assert.deepEqual(model.overlay.zones.zones, [REACTOR]);
  model.clock.allowanceMs = 0;
  await pass(1);
  assert.equal(model.overlay.zones, null);
});

test("a new zone never replaces one of its name, and stays open once it is saved", async () => {
  const { server, zones, editor, pass } = page();
  zones.show(true);
  zones.add();
  editor.draw([1, 1, 2, 2], true);
  editor.change({ name: " reactor " });
  await editor.save(assert.fail);
  assert.match(editor.outcome.message, /a zone called reactor already/);
  assert.deepEqual(server.zones, [REACTOR]);

  editor.change({ name: "mall" });
  await pass();
  await editor.save(assert.fail);
  // The list that the page holds at first is from before the zone.
  await pass();
  assert.deepEqual([zones.editing, editor.dirty, zones.set.all.map(({ name }) => name)], [true, false, ["mall", "reactor"]]);
});

test("a form follows the changes of others until it has its own, and then asks before it replaces theirs", async () => {
  const { server, zones, editor, pass, revise } = page();
  async function othersSave(...list) {
    server.zones = list;
    revise("zones");
    await pass();
  }
  zones.show(true);
  zones.choose(REACTOR, false);
  await othersSave({ ...REACTOR, cooldown: "1m" });
  assert.equal(editor.form.cooldown, "1m");

  editor.change({ cooldown: "2m" });
  await othersSave({ ...REACTOR, cooldown: "3m" });
  await editor.save(async (question) => !/was changed while/.test(question));
  assert.deepEqual([editor.form.cooldown, server.zones[0].cooldown], ["2m", "3m"]);
  await editor.save(async () => true);
  assert.equal(server.zones[0].cooldown, "2m");

  await othersSave();
  assert.equal(zones.page, "zones");
});

test("a preview goes when the rules change, and not for the name or the webhook", async () => {
  const { server, zones, editor, pass } = page();
  zones.show(true);
  zones.choose(REACTOR, false);
  await editor.askPreview();
  editor.change({ format: "json", url: "secret" });
  await pass(600);
  assert.deepEqual([editor.list === editor.preview, server.asked.filter((line) => line.startsWith("POST")).length], [true, 1]);
  editor.draw([0, 0, 5, 5], true);
  await pass(1);
  assert.deepEqual([editor.list === editor.preview, editor.preview.value], [false, null]);
});

test("the seconds round an alert are not skipped as idle, even if nobody else was there", async () => {
  const { model, zones, pass } = page();
  model.replay = { progress: () => ({ loaded: true }), actionsSince: () => [], cast: () => ({ players: [] }) };
  const timeMs = NOW_MS - 60_000;
  zones.replay.watch(alert("spy", timeMs, { trigger: "camera" }));
  await pass();
  assert.deepEqual([model.clock.playing, model.clock.timeMs, model.idle], [true, timeMs - 3000, false]);
  model.seek(timeMs + 10_000);
  assert.equal(model.idle, true);
});

test("a name that cannot stand in a path is refused with the cause", async () => {
  const { server, zones, editor } = page();
  zones.add();
  editor.change({ name: "..", edges: ["0", "0", "9", "9"] });
  await editor.save(async () => true);
  assert.deepEqual([editor.outcome, server.asked], [{ message: "A zone cannot be called . or ..", failed: true }, []]);
});

test("an alert's link plays once from just before its moment, and waits for a sign-in if that is out of reach", async () => {
  const timeMs = NOW_MS - 60_000;
  const link = `#instance=1&surface=nauvis&x=5&y=-7&t=${timeMs}&alert=enter&player=a%26b`;
  const { model, zones, open, pass, fragment } = page();
  open(link);
  await pass();
  assert.deepEqual([model.clock.playing, model.clock.timeMs, zones.replay.watched.playerId], [true, timeMs - 3000, "a&b"]);
  assert.doesNotMatch(fragment(), /alert|player/);

  for (const can of [{ live: true, history: false }, { live: true, history: true, delayMs: 3_600_000 }]) {
    const stranger = page(can);
    stranger.open(link);
    await stranger.pass();
    assert.equal(stranger.fragment(), link);
    stranger.model.pan(50, 0);
    await stranger.pass(1);
    assert.doesNotMatch(stranger.fragment(), /alert|player/);
  }
});
