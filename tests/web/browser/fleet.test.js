// The fleet on the map: trouble first, names as text, and dismissing a retired instance.

import assert from "node:assert/strict";

import { guardedMapTest } from "../harness/map-test.js";
import { eventually } from "../harness/wait.js";

const MARKUP = "<img src=x onerror=alert(1)> Retired";
const beat = (instanceId, instanceName, more) => ({ type: "heartbeat", instanceId, instanceName, spoolAgeMs: 0, dropped: 0, ...more });

guardedMapTest("an admin sees trouble first and dismisses an instance, and a moderator sees only their own", [], async ({ spoor, map }) => {
  const { page } = map;
  const lists = (titles) =>
    eventually(async () => assert.deepEqual(await page.locator("#fleet-instances .title bdi").allInnerTexts(), titles));
  async function openAs(...flags) {
    await page.locator("#token").fill(spoor.token(...flags));
    await page.locator("#sign-in-submit").click();
    await page.locator("#team-button").click();
    await page.locator("#team-tab-fleet").click();
  }
  await spoor.send([
    beat("1", "Alpha", { online: 3 }),
    beat("2", MARKUP),
    { type: "instanceStop", instanceId: "2" },
    beat("3", "Zulu", { dropped: 12 }),
  ]);
  await map.open(spoor.url);
  await openAs("--scope=admin");
  await lists(["Zulu", MARKUP, "Alpha"]);
  await map.says("#fleet-troubles", /Zulu \(id 3\)[^]*dropped events, 12[^]*spool_limit_mib/);
  await map.says("#fleet-instances", /Retired\s*Stopped[^]*Alpha\s*Reporting[^]*Heard \d+ s ago · 3 players/i);
  await map.says("#fleet-services", /ingest\s*Ready[^]*fanout\s*Ready[^]*compactor\s*Ready[^]*query\s*Ready[^]*alerts\s*Ready/i);
  assert.equal(await page.locator("#team-fleet img").count(), 0);
  if (process.env.SPOOR_SCREENSHOTS) await page.screenshot({ path: `${process.env.SPOOR_SCREENSHOTS}/fleet.png` });

  await page.locator("#fleet-instances").getByRole("button", { name: "Dismiss" }).click();
  await map.says("#team-outcome", /Retired is dismissed/);
  await lists(["Zulu", "Alpha"]);

  await spoor.send([beat("1", "Alpha"), beat("2", MARKUP), { type: "instanceStop", instanceId: "2" }]);
  await page.locator("#team-close").click();
  await page.locator("#account-button").click();
  await page.locator("#sign-out").click();
  await openAs("--scope=moderate", "--instance=1", "--instance=2");
  await lists([MARKUP, "Alpha"]);
  await map.says("#fleet-troubles", /All is well/);
  assert.equal(await page.locator("#team-fleet button").count(), 0);
});
