// Logging in at a real provider of OpenID Connect and at a stand-in for Discord, through two replicas of query.

import assert from "node:assert/strict";
import { readdir } from "node:fs/promises";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import path from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";

import { launchChromium } from "../harness/chromium.js";
import { leave, minutesAgo, walk } from "../harness/events.js";
import { MapPage } from "../harness/map-page.js";
import { Nats } from "../harness/nats.js";
import { startDiscord, startOidc } from "../harness/providers.js";
import { startProxy } from "../harness/proxy.js";
import { binary, environment, Spoor } from "../harness/spoor.js";
import { eventually } from "../harness/wait.js";

const START = minutesAgo(30);
const VIEW = { instance: "1", surface: "nauvis", t: START + 5000 };
const [GUILD, MODS] = ["900", "901"];

const accounts = {
  ada: { preferred_username: "ada", groups: ["mods", "watchers", "unknown"] },
  eve: { preferred_username: "ada", groups: ["watchers"] },
  bo: { preferred_username: "bo", groups: ["Mods"] },
  cy: { preferred_username: "cy" },
};
const users = {
  1: { username: "nelly", member: { roles: [MODS] } },
  2: { username: "member", member: { roles: [] } },
  3: { username: "outsider" },
  4: { username: "newcomer", member: { roles: [], pending: true } },
  5: { username: "busy", isRateLimited: true },
};

let browser, nats, spoor, replica, proxy, oidc, discord;

before(async () => {
  [browser, nats] = await Promise.all([launchChromium(), Nats.start()]);
  // Every login begins at one replica and ends at the other.
  proxy = await startProxy(({ url }) => (url.endsWith("/token") ? replica : spoor).url, "/factorio");
  [oidc, discord] = await Promise.all([startOidc(`${proxy.url}/`, accounts), startDiscord(`${proxy.url}/`, GUILD, users)]);
  const flags = [
    `--nats-url=${nats.url}`,
    `--map-url=${proxy.url}`,
    ...oidc.flags,
    "--oidc-label=<b>Guild</b> ID",
    "--oidc-roles=mods=moderate@1;watchers=live@2",
    ...discord.flags,
    `--discord-roles=${GUILD}=live;${MODS}=moderate@1,2`,
  ];
  // A provider that is down does not hold up the start.
  oidc.down = true;
  spoor = await Spoor.startGuarded(...flags);
  oidc.down = false;
  replica = await spoor.startQuery();
  await spoor.record([...walk("grace", START, 10, (second) => [second, 0]), leave("grace", { timeMs: START + 10_000 })]);
});

after(async () => {
  await browser?.close();
  await replica?.stop();
  await spoor?.close();
  for (const server of [proxy, oidc, discord, nats]) await server?.close();
});

/** Runs `body` with a new browser profile that has the map open. */
async function inTab(body) {
  const map = await MapPage.create(browser);
  map.expectsNetworkErrors = true;
  map.mayVisit = [oidc.url, discord.url];
  try {
    await map.open(proxy.url, VIEW);
    await body(map);
  } finally {
    await map.close();
  }
}

async function logIn({ page }, label, account, choice = "Allow") {
  await page.getByRole("button", { name: `Log in with ${label}` }).click();
  await page.getByLabel("Account").fill(account);
  await page.getByRole("button", { name: choice }).click();
}

async function post(route, body) {
  const response = await fetch(`${proxy.url}/v1/logins/${route}`, { method: "POST", body: JSON.stringify(body) });
  const answer = { status: response.status, ...(await response.json()) };
  for (const secret of [...oidc.secrets, ...discord.secrets]) assert.ok(!JSON.stringify(answer).includes(secret));
  return answer;
}

/** Goes through a provider as a browser would, and gives what the page would then post. */
async function visit(provider, account, change = () => {}) {
  const { ticket, url } = await post(provider);
  const cookies = new Map();
  let [next, request] = [new URL(url), {}];
  change(next.searchParams);
  while (!next.href.startsWith(proxy.url)) {
    const response = await fetch(next, { ...request, redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    assert.ok(response.status < 400, await response.text());
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    request = response.ok ? { method: "POST", body: new URLSearchParams({ account }) } : {};
    next = new URL(response.headers.get("location") ?? "", next);
  }
  const { code, state, iss } = Object.fromEntries(next.searchParams);
  return { ticket, code, state, issuer: iss };
}

const finish = async (provider, account) => post(`${provider}/token`, await visit(provider, account));
const asking = (token) => fetch(`${spoor.url}/v1/access`, { headers: { authorization: `Bearer ${token}` } });
const accessOf = async (token) => (await asking(token)).json();
const kept = (page, storage) => page.evaluate((name) => Object.values(window[name]), storage);

function assertRefused({ status, detail, token }, expected, reason) {
  assert.deepEqual({ status, token }, { status: expected, token: undefined }, detail);
  assert.match(detail, reason);
}

test("a login returns to the view that it left, with a token that is listed, audited and in no address", async () => {
  await inTab(async (map) => {
    await logIn(map, "<b>Guild</b> ID", "ada", "Deny");
    await map.says("#sign-in-problem", /cancelled/);
    await logIn(map, "<b>Guild</b> ID", "ada");
    await map.page.locator("#account-button").waitFor();
    await map.shows({ status: "ready", timeMs: VIEW.t, players: ["grace"] });
    assert.equal(new URL(map.page.url()).search, "");
    assert.deepEqual(await kept(map.page, "localStorage").then((all) => all.filter((it) => it.startsWith("eyJ"))), []);
    const [token, ...others] = await kept(map.page, "sessionStorage");
    assert.deepEqual(others, []);
    for (const url of map.requests) assert.ok(!url.href.includes(token));

    const { name, tokenId, scopes, instances, expiresMs } = await accessOf(token);
    assert.match(name, /^ada#oidc:[0-9a-f]{20}$/);
    assert.deepEqual([scopes, instances], [["live", "history", "moderate"], ["1"]]);
    assert.equal(Math.round((expiresMs - Date.now()) / 3_600_000), 12);
    assert.equal((await spoor.get("v1/tokens")).tokens.find((it) => it.tokenId === tokenId).name, name);
    await eventually(async () => {
      const { entries } = await spoor.get(`v1/audit?name=${encodeURIComponent(name)}`);
      assert.ok(entries.some((it) => it.route === "/v1/logins/{provider}/token" && it.status === 200));
    });

    const namesake = await accessOf((await finish("oidc", "eve")).token);
    assert.notEqual(namesake.name, name);
    assert.deepEqual([namesake.scopes, namesake.instances], [["live"], ["2"]]);
  });
});

test("while a provider is down the page says so, and another provider and pasted tokens work", async () => {
  oidc.down = true;
  try {
    await inTab(async (map) => {
      await map.page.getByRole("button", { name: /Guild/ }).click();
      await map.says("#sign-in-problem", /does not work now.*503/);
      assert.equal((await asking(spoor.token("--scope=live"))).status, 200);
      await logIn(map, "Discord", "3");
      await map.says("#sign-in-problem", /outsider#discord:3, but you are not a member/);
      await map.page.getByLabel("Remember on this device").check();
      await logIn(map, "Discord", "1");
      await map.page.locator("#account-button").waitFor();
      await map.shows({ status: "ready", timeMs: VIEW.t, players: ["grace"] });
      const token = (await kept(map.page, "localStorage")).find((it) => it.startsWith("eyJ"));
      const { name, instances } = await accessOf(token);
      assert.deepEqual([name, instances], ["nelly#discord:1", ["1", "2"]]);
    });
  } finally {
    oidc.down = false;
  }
});

test("a link with someone else's code logs nobody in", async () => {
  const { code, state } = await visit("discord", "1");
  await inTab(async (map) => {
    const link = `${proxy.url}/?${new URLSearchParams({ code, state })}`;
    await map.page.goto(link);
    await map.says("#sign-in-problem", /did not begin in this tab/);
    await map.page.getByRole("button", { name: /Discord/ }).click();
    await map.page.getByLabel("Account").waitFor();
    await map.page.goto(link);
    await map.says("#sign-in-problem", /began elsewhere/);
    assert.deepEqual(await kept(map.page, "sessionStorage"), []);
  });
});

test("someone without a matching role is told why", async () => {
  assertRefused(await finish("oidc", "bo"), 403, /as bo#oidc:\w+, but none of your groups/);
  assertRefused(await finish("oidc", "cy"), 403, /gives you no `groups`/);
  assertRefused(await finish("discord", "4"), 403, /rules/);
  assertRefused(await finish("discord", "5"), 502, /Discord does not work now.*429/);
});

test("a code works once, and only with the ticket, the state, the nonce and the provider of its login", async () => {
  for (const [provider, account, other] of [["oidc", "ada", "discord"], ["discord", "1", "oidc"]]) {
    const [own, stolen] = [await visit(provider, account), await visit(provider, account)];
    const route = `${provider}/token`;
    assertRefused(await post(route, { ...own, state: stolen.state }), 400, /began elsewhere/);
    assertRefused(await post(route, { ...own, code: stolen.code }), 400, /of another login/);
    assertRefused(await post(route, { ...own, issuer: "http://127.0.0.1:1" }), 400, /another provider/);
    assertRefused(await post(`${other}/token`, own), 400, /began elsewhere/);
    assertRefused(await post(route, { ...own, ticket: 7 }), 400, /must be a JSON object/);
    assert.equal((await post(route, own)).status, 200);
    assertRefused(await post(route, own), 400, /was used/);
  }
  const renonced = await visit("oidc", "ada", (query) => query.set("nonce", "another"));
  assertRefused(await post("oidc/token", renonced), 400, /answer is of another login/);
  assertRefused(await post("github"), 404, /no such login/);
});

test("revoking a token lets a person log in again, and revoking their name does not, under any username", async () => {
  const command = (...words) => spoor.command("token", ...words);
  const refused = (token) => eventually(async () => assert.equal((await asking(token)).status, 401));
  const first = (await finish("discord", "2")).token;
  await command("revoke", (await accessOf(first)).tokenId);
  await refused(first);
  const second = (await finish("discord", "2")).token;
  assert.deepEqual((await accessOf(second)).scopes, ["live"]);

  users[2].username = "renamed";
  const third = (await finish("discord", "2")).token;
  await command("revoke", "member#discord:2");
  assertRefused(await finish("discord", "2"), 403, /revoked/);
  await Promise.all([second, third].map(refused));

  await command("readmit", "member#discord:2");
  assert.equal((await accessOf((await finish("discord", "2")).token)).name, "renamed#discord:2");
  await refused(third);
});

test("a login is listed on every replica, and takes no directive", async () => {
  const entries = async () => (await readdir(`${spoor.folder}/store/orders`, { recursive: true }).catch(() => [])).sort().at(-1);
  const stored = async () => JSON.stringify(await spoor.command("inspect", `${spoor.folder}/store/orders/${await entries()}`));
  const { tokenId } = await accessOf((await finish("discord", "1")).token);
  assert.ok((await spoor.get("v1/tokens")).tokens.some((token) => token.tokenId === tokenId));
  // A snapshot has every directive, and is made within moments of the latest.
  const { tokenId: other } = await accessOf((await finish("discord", "1")).token);
  await spoor.command("token", "revoke", other);
  await eventually(async () => assert.ok((await stored()).includes(other)));
  assert.ok(!(await stored()).includes(tokenId));
});

test("no secret of a login is in the logs or the audit log", async () => {
  const returned = await visit("oidc", "ada");
  const { token } = await post("oidc/token", returned);
  const { tokenId } = await accessOf(token);
  const audit = await eventually(async () => {
    const entries = JSON.stringify(await spoor.get("v1/audit"));
    assert.ok(entries.includes(tokenId));
    return entries;
  });
  assert.match(spoor.output, /nobody can log in.*503/);
  for (const secret of [...oidc.secrets, ...discord.secrets, token, returned.ticket, returned.code]) {
    assert.ok(![spoor.output, replica.output, audit].join().includes(secret));
  }
});

test("bad settings are refused at the start, with the cause", async () => {
  const good = {
    AUTH_SECRET: randomBytes(24).toString("hex"),
    MAP_URL: proxy.url,
    OIDC_ISSUER: oidc.url,
    OIDC_CLIENT_ID: "spoor",
    OIDC_CLIENT_SECRET: "hush-hush",
    OIDC_ROLES: "mods=moderate",
    DISCORD_URL: discord.url,
  };
  const withDiscord = { DISCORD_CLIENT_ID: "1", DISCORD_CLIENT_SECRET: "hush-hush", DISCORD_GUILD: GUILD };
  for (const [changes, cause] of [
    [{ AUTH_SECRET: undefined }, /need SPOOR_AUTH_SECRET/],
    [{ MAP_URL: "" }, /also needs --map-url/],
    [{ MAP_URL: `${proxy.url}/#x=1` }, /--map-url must be an address/],
    [{ OIDC_ROLES: "" }, /--oidc-roles, or nobody gets in/],
    [{ OIDC_ROLES: "mods=admin@1" }, /`mods=admin@1`: admin cannot be limited/],
    [{ OIDC_ISSUER: `${oidc.url}/` }, /exactly what the provider calls itself/],
    [{ OIDC_ISSUER: oidc.url.replace("//", "//spoor:hush-hush@") }, /no password/],
    [{ OIDC_GROUPS_CLAIM: "nickname" }, /cannot set themselves/],
    [{ DISCORD_GUILD: GUILD }, /also needs --discord-client-id/],
    [{ ...withDiscord, DISCORD_ROLES: "Moderators=moderate" }, /numbers, and not names/],
  ]) {
    const settings = Object.entries({ ...good, ...changes }).map(([name, value]) => [`SPOOR_${name}`, value]);
    const args = ["query", "--listen=127.0.0.1:0", `--nats-url=${nats.url}`, `--store=${path.join(spoor.folder, "store")}`];
    const options = { env: { ...environment(), ...Object.fromEntries(settings) }, timeout: 30_000 };
    await assert.rejects(promisify(execFile)(binary(), args, options), ({ code, stderr }) => {
      assert.match(stderr, cause);
      return code === 1 && !stderr.includes("hush-hush");
    });
  }
});
