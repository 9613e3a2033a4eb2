// An evidence link, from the moderator who makes it to the visitor who loses it.

import assert from "node:assert/strict";

import { action, chunk, leave, minutesAgo, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { guardedMapTest } from "../harness/map-test.js";
import { findObstructions } from "../harness/obstructions.js";
import { BLUE, RED, showsColours } from "../harness/terrain.js";
import { eventually } from "../harness/wait.js";

const START = minutesAgo(30);
const END = START + 60_000;
const stay = (name, route) => [...walk(name, START, 60, route), leave(name, { timeMs: END })];
const kept = (page) => page.evaluate(() => JSON.stringify([sessionStorage, localStorage]));

guardedMapTest("a moderator's link plays one circle, drops who is hidden, and ends when revoked", [], async ({ spoor, map, browser }) => {
  const moderator = spoor.token("--scope=moderate", "--name=mia");
  const ask = (method, route, body) => fetch(`${spoor.url}/${route}`, { method, headers: { authorization: `Bearer ${moderator}` }, body: JSON.stringify(body) });
  const ground = (colour, timeMs) => [0, 1].map((x) => chunk(x, 0, () => colour, { timeMs }));
  await spoor.record([
    ...ground(RED, START - 1000),
    ...stay("ada", (second) => [2 * second - 44, 16]),
    ...stay("bo", () => [16, 24]),
    ...stay("far", () => [60, 16]),
    action("ada", "mined", 16, 16, START + 30_000, { target: "lab", count: 3, owner: "bo" }),
    ...ground(BLUE, START + 31_000),
  ]);
  await eventually(async () => assert.equal((await spoor.get("v1/instances/1/surfaces/nauvis/changes?x=16&y=16")).changes.length, 1));

  await map.open(spoor.url, { instance: "1", surface: "nauvis", t: START, near: "16,16,14", period: `${START},${END}` });
  await map.page.getByLabel("Token", { exact: true }).fill(moderator);
  await map.page.locator("#sign-in-submit").click();
  await map.says("#suspects-list", /ada/);
  await map.page.getByRole("button", { name: "Share as evidence" }).click();
  await map.says("#evidence-status", /sees 2 players and 1 action here.* until \w{3} \d+ \w{3} \d{4}/);
  const link = await map.page.getByLabel("Evidence link", { exact: true }).inputValue();
  await eventually(async () => assert.equal(await map.clipboard(), link));

  const visitor = await MapPage.create(browser);
  const { page } = visitor;
  const seek = (timeMs) => page.locator("#playhead").fill(String(timeMs));
  try {
    visitor.expectsNetworkErrors = true;
    // The visitor has a sign-in of their own.
    await visitor.open(spoor.url);
    await page.getByLabel("Token", { exact: true }).fill(spoor.token("--scope=live"));
    await page.locator("#sign-in-submit").click();
    await page.locator("#account-button").waitFor();
    const own = await kept(page);
    const refused = [];
    page.on("response", (response) => response.status() >= 400 && refused.push(response.url()));
    await page.goto(link);

    await visitor.says("#evidence-place", /Within 14 tiles of \[gps=16,16,nauvis\] on 1/);
    await visitor.says("#evidence-expiry", /expires on/);
    await visitor.says("#evidence-summary", /2 visits and 1 action by 2 players/);
    await visitor.says("#evidence-list", /mined 3 lab of bo/);
    await visitor.until(({ timeMs }) => assert.ok(timeMs > START));
    await seek(START + 10_000);
    await visitor.shows({ players: ["bo"], area: { x: 16, y: 16, radius: 14 } });
    await showsColours(visitor, [10.5, 10.5, "red"], [29.5, 3.5, "ground"]);
    await seek(START + 33_000);
    assert.equal((await visitor.shows({ players: ["ada", "bo"] })).actions.length, 1);
    await visitor.paints("ada", 22, 16, "marker");
    await showsColours(visitor, [10.5, 10.5, "blue"]);
    for (const size of [{ width: 320, height: 568 }, { width: 844, height: 390 }]) {
      await page.setViewportSize(size);
      await eventually(async () => assert.deepEqual(await page.evaluate(findObstructions), []));
    }

    assert.ok((await ask("PUT", "v1/players/bo/privacy", { mode: "hidden" })).ok);
    await visitor.shows({ players: ["ada"] });
    await visitor.says("#evidence-summary", /1 visit and 1 action by 1 player/);
    assert.doesNotMatch(await page.locator("body").innerText(), /\b(bo|far)\b/);
    assert.deepEqual([refused, await kept(page)], [[], own]);
    assert.ok(visitor.requests.every(({ search }) => !search.includes(link.split("=").at(-1))));

    await map.page.getByText("Evidence links in use").click();
    await map.says("#evidence-links", /\[gps=16,16,nauvis\]/);
    await map.page.locator("#evidence-revoke").click();
    await map.says("#evidence-none", /No link/);
    await visitor.says("#notice", /has been revoked/);
    assert.doesNotMatch(await page.locator("body").innerText(), /ada/);

    const extent = { instanceId: "1", surface: "nauvis", x: 16, y: 16, radius: 14, fromMs: START, toMs: END };
    const brief = await (await ask("POST", "v1/shares", { ...extent, expiresMs: Date.now() + 2000 })).json();
    for (const [token, notice] of [[moderator, /not an evidence link/], [brief.token.slice(0, -3), /not valid/], [brief.token, /has expired/]]) {
      await page.goto(`${link.split("#")[0]}#share=${token}`);
      await visitor.says("#notice", notice);
    }
  } finally {
    await visitor.close();
  }
});
