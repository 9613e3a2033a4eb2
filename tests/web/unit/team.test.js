// The marks of hidden players, and the words of the Team dialog.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Revisions } from "../../../web/api/revisions.js";
import { auditInWords } from "../../../web/logic/audit-words.js";
import { countsInWords } from "../../../web/logic/erasure-words.js";
import { TimeFormat } from "../../../web/logic/time-format.js";
import { Modes } from "../../../web/model/modes.js";

const NOW_MS = 1_800_000_000_000;

/** A moderator's page. `asked` gets the `from` of each request, and `answer` gives the list or throws. */
function moderating(answer) {
  const [asked, online, revisions] = [[], [], new Revisions()];
  const model = {
    can: { moderate: true },
    cluster: { nowMs: NOW_MS },
    live: true,
    get roster() {
      return online.map((playerId) => ({ playerId }));
    },
    modes: new Map(),
    changed() {},
  };
  async function send(_method, _route, { query }) {
    asked.push(query.from);
    return { players: answer().map((playerId) => ({ playerId, mode: "hidden" })), partial: false };
  }
  const modes = new Modes(model, { revisions, send });
  return { asked, online, revisions, model, modes, marked: () => [...model.modes.keys()] };
}

test("a join asks about the latest play, and only a directive asks about all of history and takes marks away", async () => {
  let hidden = ["Ada"];
  const { asked, online, revisions, modes, marked } = moderating(() => hidden);
  for (const localMs of [0, 60_000]) await modes.poll(localMs);
  assert.deepEqual([asked, marked()], [[undefined], ["ada"]]);

  hidden = ["bo"];
  online.push("bo");
  for (const localMs of [61_000, 64_000, 120_000]) await modes.poll(localMs);
  assert.deepEqual([asked, marked()], [[undefined, NOW_MS - 60_000], ["ada", "bo"]]);

  revisions.accept({ directives: "next" });
  await modes.poll(121_000);
  assert.deepEqual([asked.slice(2), marked()], [[undefined], ["bo"]]);
});

test("playback asks again only when it comes to someone who may have joined since the last answer", async () => {
  const { asked, online, model, modes } = moderating(() => []);
  Object.assign(model, { live: false, clock: { timeMs: NOW_MS - 3_600_000 } });
  await modes.poll(0);
  online.push("bo");
  for (const localMs of [10_000, 20_000]) await modes.poll(localMs);
  assert.deepEqual(asked, [undefined]);

  model.clock.timeMs = NOW_MS + 1000;
  for (const localMs of [30_000, 40_000]) await modes.poll(localMs);
  assert.deepEqual(asked, [undefined, NOW_MS - 60_000]);
});

test("a list of modes that fails is not asked for again at every join", async () => {
  const { asked, online, modes } = moderating(() => assert.fail("too much history"));
  for (let second = 0; second <= 30; second++) {
    online.push(`player ${second}`);
    await modes.poll(1000 * second);
  }
  assert.equal(asked.length, 2);
});

test("an audit entry reads as a sentence, without an erased name, and an unknown route is shown as it is", () => {
  const words = (entry) => {
    const whole = { name: null, tokenId: null, parameters: {}, status: 200, ...entry };
    return Object.values(auditInWords(whole, new TimeFormat("UTC"), (id) => `Server ${id}`, NOW_MS));
  };
  const parameters = { player: null, instance: "7", dryRun: "true" };
  const erasure = { name: "mo", method: "DELETE", route: "/v1/players/{player}", parameters, status: 403 };
  assert.deepEqual(words(erasure), ["mo", "Dry run: Erase a player", "instance Server 7", "refused (403)"]);
  assert.deepEqual(words({ tokenId: "tok_1", method: "GET", route: "/v1/new" }), ["Token tok_1", "GET /v1/new", "", undefined]);
  assert.equal(words({ method: "GET", route: "/v1/paths", parameters: { format: "json" } })[1], "Download paths");
  const details = (parameters) => words({ method: "GET", route: "/v1/paths", parameters })[2];
  assert.equal(details({ from: "0", to: String(NOW_MS) }), "to 15 Jan 08:00:00");
  assert.equal(details({ from: "2020-01-15T08:00:00Z" }), "from Wed 15 Jan 2020, 08:00:00");
});

test("a count that is partial never says that nothing would go", () => {
  const none = { sessions: 0, records: 0, mentions: 0, tags: 0, players: 0, playedMs: 0, chunks: 0, partial: false };
  assert.equal(countsInWords(none, true), null);
  assert.match(countsInWords({ ...none, partial: true }, true), /more may go/);
  assert.equal(countsInWords({ ...none, mentions: 2 }, true), "That takes their name in 2 actions of others.");
});
