// The planner's line can be trusted: it can be built, laid pieces are never lost, and what it says is true.

import assert from "node:assert/strict";

import { position, shore } from "../harness/events.js";
import { mapTest } from "../harness/map-test.js";
import { click, copyBlueprint, isLake, move, openPlanner, press, railOf, VIEW, WIDE } from "../harness/rail-island.js";
import { eventually } from "../harness/wait.js";

const says = (map, pattern) => map.says("#rail-status", pattern);
const statusOf = (map) => map.page.locator("#rail-status").innerText();
const laid = (map, pieces) => map.says("#rail-pieces", new RegExp(`^${pieces}$`));
const canCopy = (map, can) => eventually(async () => assert.equal(await map.page.locator("#rail-copy").isEnabled(), can));

/** Waits for a line that ends within a tile or two of a spot. */
async function reaches(map, x, y) {
  const isThere = ({ line, searching }) => !searching && Math.hypot(line.at(-1)?.x - x, line.at(-1)?.y - y) < 3;
  return (await railOf(map, async (rail) => assert.ok(isThere(rail), JSON.stringify([rail, await statusOf(map)])))).line;
}

/** Lays ten pieces eastwards from -50, 61. */
async function layByHand(map) {
  await press(map, "Manual");
  await click(map, -50, 61);
  for (const pieces of [5, 10]) {
    await click(map, 50.5, 61.5);
    await laid(map, pieces);
  }
}

/** Each case is a test of its own, and starts from an empty planner on the same server. */
function cases(name, bodies) {
  async function run({ spoor, map }, context) {
    await openPlanner(spoor, map);
    for (const [title, body] of Object.entries(bodies)) {
      await context.test(title, async () => {
        // A link sets all the choices back, and needs no reload.
        await map.open(spoor.url, { ...VIEW, rail: "2.0_0_81_e_1_AA" });
        await laid(map, 1);
        await press(map, "Clear");
        await says(map, /Pick the start/);
        await body(map, spoor);
      });
    }
  }
  mapTest(name, run, WIDE);
}

cases("the ends of a line", {
  async "an end just past a shore is reached from the side, until it is rotated"(map) {
    await click(map, -50, 1);
    await click(map, 22, 1);
    assert.notEqual((await reaches(map, 22, 1)).at(-1).direction, "e");
    while ((await map.state()).rail.end.state !== "refused") {
      const { direction } = (await map.state()).rail.end;
      await map.page.keyboard.press("r");
      await railOf(map, ({ end, searching }) => assert.ok(!searching && end.direction !== direction));
    }
    await says(map, /^The end is blocked: no rail can arrive that way\. Rotate the end with R\.$/);
  },

  async "a start that faces water is blamed, and turns"(map) {
    await click(map, -22, 1);
    await click(map, 60, 1);
    await says(map, /^The start is blocked: there is no room ahead of it\. Rotate it with R\.$/);
    for (let turn = 0; turn < 4; turn++) await map.page.keyboard.press("r");
    assert.equal((await reaches(map, 60, 1))[0].direction, "s");
  },

  async "only hints that can help are given"(map) {
    await click(map, -50, 1);
    await click(map, 0, 1);
    await says(map, /^The end is blocked: no rail fits there\.$/);
    await click(map, 120, 1);
    await says(map, /^The end is blocked: no rail fits there\. Uncharted land is blocked unless you allow it\.$/);
    await press(map, "Clear");
    await click(map, 0, 1);
    await click(map, 50, 1);
    await says(map, /^The start is blocked: no rail fits there\. Press Clear, and pick another\.$/);
  },

  async "the search steers round laid pieces"(map, spoor) {
    // An open ring, whose end points straight at its own first twenty pieces.
    const bits = `${"0".repeat(20)}${"10".repeat(8)}${"0".repeat(24)}${"10".repeat(8)}0000`;
    const code = Buffer.from(bits.match(/.{8}/g).map((byte) => parseInt(byte, 2))).toString("base64");
    await map.open(spoor.url, { ...VIEW, rail: `2.0_-20_71_e_60_${code}` });
    await laid(map, 60);
    await press(map, "Manual");
    await press(map, "Ghost");
    await click(map, 60.5, 71.5);
    const line = await reaches(map, 60, 71);
    const rails = line.slice(1).map((to, index) => JSON.stringify([line[index], to]));
    assert.equal(new Set(rails).size, rails.length);
  },

  async "the line is where the mouse rested, once that has crossed the map to Copy"(map) {
    await click(map, -50, 61);
    await move(map, 50, 41);
    const line = await reaches(map, 50, 41);
    await map.frames(20);
    // The page moves the mouse itself, since a busy machine would let a real one rest on the way.
    await map.page.evaluate(async ([x, clientY]) => {
      const canvas = document.getElementById("map");
      for (let clientX = x; clientX > 330; clientX -= 60) {
        canvas.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
        await new Promise(requestAnimationFrame);
      }
      canvas.dispatchEvent(new PointerEvent("pointerleave"));
    }, await map.pointAt(50, 41));
    assert.deepEqual(await reaches(map, 50, 41), line);
    await copyBlueprint(map, line.length - 1);
  },
});

/** Floods or drains the chunk from 0, 32 to 32, 64. */
const flood = (spoor, isWet) => spoor.send([shore(0, 1, (x, y) => isWet || isLake(x, y))]);

cases("terrain that changes", {
  async "a planned line goes round new water, and an end on new land is reached"(map, spoor) {
    await click(map, -50, 49);
    await click(map, 70, 49);
    await reaches(map, 70, 49);
    await flood(spoor, true);
    await says(map, /^The terrain changed, so the line was planned again/);
    assert.deepEqual((await reaches(map, 70, 49)).filter(({ x, y }) => x > 0 && x < 32 && y > 32 && y < 64), []);
    await click(map, 16, 49);
    await says(map, /^The end is blocked/);
    await flood(spoor, false);
    await reaches(map, 16, 49);
  },

  async "a link's line is checked, and is free again on new land"(map, spoor) {
    await flood(spoor, true);
    await map.open(spoor.url, { ...VIEW, rail: "2.0_-40_49_e_56_AAAAAAAAAA" });
    await says(map, /^The line is blocked at 0, 49: .* 16 pieces/);
    await canCopy(map, false);
    await press(map, "Plan a way round");
    await says(map, /^56 laid pieces were removed\. Undo brings them back/);
    await canCopy(map, true);
    await press(map, "Undo");
    await says(map, /^The line is blocked/);
    await flood(spoor, false);
    await copyBlueprint(map, 56);
  },

  async "Copy looks at the terrain itself, if the page has not heard of the change"(map, spoor) {
    await flood(spoor, false);
    const summary = () => spoor.get("v1/instances/1/surfaces/nauvis/terrain");
    await click(map, -50, 49);
    await click(map, 70, 49);
    await reaches(map, 70, 49);
    const json = await summary();
    await map.page.route(/\/terrain$/, (route) => route.fulfill({ json }));
    await spoor.send([shore(0, 1, () => true), shore(9, 9, isLake)]);
    await eventually(async () => assert.equal((await summary()).chunks, 37));
    await press(map, "Copy blueprint");
    await map.says("#toast", /^Nothing was copied\. The line is blocked at/);
    await map.page.unroute(/\/terrain$/);
  },
});

cases("hand-laid pieces", {
  async "outlast a reload, a tick box and the cursor, with their way back"(map) {
    await layByHand(map);
    await eventually(() => assert.match(map.page.url(), /_e_10_/));
    await map.page.reload();
    await laid(map, 10);
    await map.page.getByLabel("Allow uncharted land").check();
    await click(map, 50.5, 61.5);
    await laid(map, 15);
    await press(map, "Ghost");
    await move(map, 40, 30);
    await railOf(map, ({ offer }) => assert.notDeepEqual(offer, []));
    await copyBlueprint(map, 15);
    for (const pieces of [10, 5]) {
      await map.page.keyboard.press("Control+z");
      await laid(map, pieces);
    }
  },

  async "from a link are not replaced by a tick box or a click"(map, spoor) {
    // A needless swerve, which no search would choose.
    await map.open(spoor.url, { ...VIEW, rail: "2.0_-50_61_e_4_vg" });
    await laid(map, 4);
    const { line } = (await map.state()).rail;
    await map.page.getByLabel("Allow uncharted land").check();
    await click(map, 60, 61);
    assert.deepEqual((await reaches(map, 60, 61)).slice(0, 5), line);
  },

  async "go with another geometry, which says so, and Ctrl+Z brings them back"(map) {
    await layByHand(map);
    await press(map, "Legacy");
    await says(map, /^10 laid pieces were removed, since the two kinds of rail do not join\. Undo brings them back/);
    await map.page.keyboard.press("Control+z");
    await copyBlueprint(map, 10);
  },

  async "give way to a link, which says so"(map, spoor) {
    await layByHand(map);
    await map.open(spoor.url, { ...VIEW, rail: "2.0_0_71_e_8_AA" });
    await says(map, /^10 laid pieces were replaced by the link's railway\. Undo brings them back/);
    await press(map, "Undo");
    await laid(map, 10);
  },

  async "stay on their surface while another is planned on, and over a reload there"(map, spoor) {
    const goTo = async (surface) => {
      await map.page.locator("#surface-button").click();
      await map.page.getByRole("option", { name: new RegExp(surface) }).click();
      await map.shows({ surface, rail: null });
    };
    await spoor.send([position("cy", 0, 0, { surface: "gleba" })]);
    await layByHand(map);
    await goTo("gleba");
    await map.says("#toast", /^Your railway is kept on nauvis/);
    await map.page.locator("#rail-button").click();
    await laid(map, 0);
    await press(map, "Close");
    await map.page.reload();
    await goTo("nauvis");
    await map.page.locator("#rail-button").click();
    await laid(map, 10);
  },
});

mapTest("laid pieces are checked in another world, and a lost connection is told as the map tells it", async ({ spoor, map }) => {
  const heartbeat = (worldId, timeMs) => ({ type: "heartbeat", instanceId: "1", worldId, timeMs });
  await spoor.send([heartbeat("spring", Date.now() - 1_800_000)]);
  await openPlanner(spoor, map);
  await layByHand(map);
  await spoor.send([heartbeat("summer", Date.now()), shore(-2, 1, () => true, { worldId: "summer" })]);
  await says(map, /^The line is blocked at -50, 61/);
  await laid(map, 10);

  await press(map, "Clear");
  map.expectsNetworkErrors = true;
  await spoor.stop();
  await map.says("#notice", /^Connection lost/);
  await says(map, /Connection lost/);
  await spoor.launch();
  await says(map, /Pick the start/);
});
