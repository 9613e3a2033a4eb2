// Signing in to a server that asks for tokens, and what each kind of token shows.

import assert from "node:assert/strict";

import { leave, minutesAgo, position, walk } from "../harness/events.js";
import { guardedMapTest, mapTest } from "../harness/map-test.js";
import { eventually } from "../harness/wait.js";

const START = minutesAgo(30);
const history = [...walk("ada", START, 10, (second) => [second, 0]), leave("ada", { timeMs: START + 10_000 })];
const past = { instance: "1", surface: "nauvis", t: START + 5000 };
const BOTH = ["--scope=live", "--scope=history"];

async function signIn({ page }, token, { remember = false } = {}) {
  await page.getByLabel("Token", { exact: true }).fill(token);
  await page.getByLabel("Remember on this device").setChecked(remember);
  await page.locator("#sign-in-submit").click();
}

const routesAsked = (map) => [...new Set(map.requests.flatMap(({ pathname }) => pathname.match(/v1\/.*/) ?? []))].sort();
const kept = (page) => page.evaluate(() => ({ tab: sessionStorage.length, device: localStorage.length }));

mapTest("an open server has no sign-in", async ({ spoor, map }) => {
  await map.open(spoor.url);
  await map.says("#welcome", /Clusterio/);
  assert.doesNotMatch(await map.page.locator("body").innerText(), /token|sign in/i);
  assert.equal(await map.page.locator("#account-button").isVisible(), false);
});

guardedMapTest("each useless token is told apart, and a good one opens the link", [], async ({ spoor, map }) => {
  const [good, brief] = [spoor.token(...BOTH), spoor.token(...BOTH, "--expires=1s")];
  await spoor.record(history);
  await map.open(spoor.url, past);
  await map.says("#sign-in", /private/);
  for (let press = 0; press < 2; press++) await map.page.keyboard.press("Escape");
  for (const [token, problem] of [
    ["", /Paste a token/],
    ["<b>é</b>", /not a token/],
    [good.slice(0, -4), /not valid here/],
    [spoor.token("--scope=ingest"), /only the scope ingest/],
  ]) {
    await signIn(map, token);
    await map.says("#sign-in-problem", problem);
  }
  const asking = { headers: { authorization: `Bearer ${brief}` } };
  await eventually(async () => assert.equal((await fetch(`${spoor.url}/v1/access`, asking)).status, 401));
  await signIn(map, brief);
  await map.says("#sign-in-problem", /expired/);
  assert.deepEqual([routesAsked(map), await kept(map.page)], [["v1/access", "v1/logins"], { tab: 0, device: 0 }]);

  await signIn(map, ` ${good} `);
  await map.shows({ status: "ready", timeMs: past.t, players: ["ada"] });
  await map.page.reload();
  await map.shows({ status: "ready", players: ["ada"] });
  assert.deepEqual(await kept(map.page), { tab: 1, device: 0 });
  await map.page.locator("#share").click();
  for (const url of [...map.requests, map.page.url(), await map.clipboard()]) assert.ok(!String(url).includes(good));
});

guardedMapTest("a remembered token opens a new tab, and signing out empties both", [], async ({ spoor, map }) => {
  await spoor.send([position("grace", 1, 2)]);
  await map.open(spoor.url, { follow: "grace" });
  await signIn(map, spoor.token("--scope=admin"), { remember: true });
  await map.shows({ status: "live", players: ["grace"] });
  const other = await map.page.context().newPage();
  await other.goto(spoor.url);
  await other.locator("#account-button").click();
  await other.locator("#sign-out").click();
  for (const page of [other, map.page]) {
    await page.locator("#sign-in").waitFor();
    assert.doesNotMatch(await page.content(), /grace/);
    assert.deepEqual(await kept(page), { tab: 0, device: 0 });
  }
  assert.equal(other.url(), `${spoor.url}/`);
});

guardedMapTest("a live token gets no timeline, and asks for no history", [], async ({ spoor, map }) => {
  await spoor.send([position("grace", 1, 2), position("linus", 3, 4, { instanceId: "2" })]);
  await map.open(spoor.url, past);
  await signIn(map, spoor.token("--scope=live"));
  await map.says("#notice", /history scope/);
  await map.page.getByRole("button", { name: "Stay live" }).click();
  await map.page.locator("#notice").waitFor({ state: "hidden" });
  assert.equal(await map.page.locator("footer").isVisible(), false);
  await map.page.locator("#map").press("Space");
  await map.page.locator("#map").press(",");
  await map.page.locator("#instance-button").click();
  await map.page.getByRole("option", { name: /linus/ }).click();
  await map.shows({ mode: "live", instance: "2", players: ["linus"] });
  const besidesGround = routesAsked(map).filter((route) => !/\/nauvis\/(terrain|tags)$/.test(route));
  assert.deepEqual(besidesGround, ["v1/access", "v1/live", "v1/logins", "v1/revisions"]);

  await map.page.locator("#player-search").fill("[gps=1,2] two hours ago");
  await map.says("#toast", /Who was here needs .* history scope/);
  await map.page.locator("#player-search").fill("[gps=1,2,gleba]");
  await map.says("#toast", /^Nobody is on a surface named gleba now/);
});

guardedMapTest("a history token opens at the latest activity, with no socket", [], async ({ spoor, map }) => {
  await spoor.record([...walk("old", START - 600_000, 5, () => [0, 0], { instanceId: "0" }), ...history]);
  await map.open(spoor.url);
  await signIn(map, spoor.token("--scope=history"));
  await map.shows({ mode: "playback", status: "ready", instance: "1", timeMs: START + 10_000, players: ["ada"] });
  assert.equal(await map.page.locator("#go-live").isVisible(), false);
  await map.page.locator("#map").press("l");
  await map.says("#notice", /Nobody was here/);
  await map.page.locator("#notice-action").click();
  await map.shows({ mode: "playback", timeMs: START + 10_000 });
  assert.ok(!routesAsked(map).includes("v1/live"));
});

guardedMapTest("a public live map opens at once, and signing in adds the past", ["--anonymous=live"], async (given) => {
  const { spoor, map } = given;
  await spoor.record(history);
  await map.open(spoor.url);
  await map.says("#notice", /Nobody is online/);
  await map.open(spoor.url, past);
  await map.says("#notice", /history scope/);
  await map.page.locator("#sign-in-button").click();
  await map.page.getByRole("button", { name: "Cancel" }).click();
  await map.page.locator("#sign-in-button").click();
  await signIn(map, spoor.token("--scope=history"));
  await map.shows({ mode: "playback", timeMs: past.t, players: ["ada"] });
  await map.page.locator("#go-live").click();
  await map.shows({ status: "live" });
});

guardedMapTest("expiry in mid-use returns to the sign-in, and keeps the view", [], async ({ spoor, map }) => {
  await spoor.send([position("grace", 1, 2)]);
  await map.open(spoor.url, { x: 5, y: 6, zoom: 3 });
  await map.says("#sign-in", /private/);
  await signIn(map, spoor.token(...BOTH, "--expires=10s"));
  await map.shows({ status: "live", players: ["grace"] });
  await map.page.locator("#map").press("ArrowLeft");
  const { view } = await map.until((state) => assert.notEqual(state.view.x, 5));
  await map.says("#sign-in-problem", /expired/);
  assert.doesNotMatch(await map.page.content(), /grace/);
  await signIn(map, spoor.token(...BOTH));
  await map.shows({ status: "live", players: ["grace"], view: { ...view, x: Number(view.x.toFixed(2)) } });
});

guardedMapTest("a revoked token says so, and leaves what is public", ["--anonymous=live"], async ({ spoor, map }) => {
  await map.open(spoor.url);
  await map.page.locator("#sign-in-button").click();
  await signIn(map, spoor.token(...BOTH));
  await map.page.locator("#account-button").click();
  const id = await map.page.locator("#account-id").innerText();
  await spoor.stop();
  await spoor.launch(`--revoked=${id}`);
  await map.says("#sign-in-problem", /revoked/);
  await map.page.getByRole("button", { name: "Continue without signing in" }).click();
  await map.shows({ status: "live" });
});

guardedMapTest("an empty server says how to send with a token, and does not show the viewer's", [], async (given) => {
  const { spoor, map } = given;
  const token = spoor.token(...BOTH);
  await map.open(spoor.url);
  await signIn(map, token);
  await map.says("#welcome", /token create --scope ingest.*Clusterio.*Bearer \$SPOOR_TOKEN/s);
  assert.ok(!(await map.page.content()).includes(token));
});
