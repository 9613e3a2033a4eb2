// Watching players live.

import assert from "node:assert/strict";

import { leave, position } from "../harness/events.js";
import { mapTest } from "../harness/map-test.js";
import { eventually } from "../harness/wait.js";

const origin = { instance: "1", surface: "nauvis", x: 0, y: 0, zoom: 4 };

mapTest("a player is drawn where they are, and goes away when they leave", async ({ spoor, map }) => {
  await spoor.send([position("ada", 20, -10), position("bo", -30, 15)]);
  await map.open(spoor.url, origin);
  await map.shows({ mode: "live", status: "live", players: ["ada", "bo"] });
  await map.paints("ada", 20, -10, "marker");
  await map.says("#player-list", /ada\s+bo/);

  await spoor.send([leave("ada")]);
  await map.shows({ players: ["bo"] });
  await map.assertUnpainted("ada", 20, -10);
  await map.says("#player-total", /1 online/);
});

mapTest("a row that is being pressed stays under the pointer, so that the click is its own", async ({ spoor, map }) => {
  await spoor.send([position("bo", -30, 15)]);
  await map.open(spoor.url, origin);
  await map.says("#player-list", /bo/);
  await map.page.locator("#player-list").getByText("bo", { exact: true }).hover();
  await map.page.mouse.down();
  await spoor.send([position("ada", 20, -10)]);
  await map.shows({ players: ["ada", "bo"] });
  // The list follows within a second, which is at most this many frames.
  await map.frames(70);
  await map.page.mouse.up();
  await map.shows({ following: "bo" });
  await map.says("#player-list", /ada\s+bo/);
});

mapTest("a player glides between updates, and their trail grows", async ({ spoor, map }) => {
  let x = -100;
  await spoor.send([position("ada", x, 5, { tick: 0 })]);
  await map.open(spoor.url, origin);
  await map.showsPlayer("ada", x, 5);

  // A busy machine may draw too few frames during a glide, and then the next step is judged.
  await eventually(async () => {
    const from = x;
    x += 10;
    await spoor.send([position("ada", x, 5, { tick: (x + 100) * 6 })]);
    const seen = [];
    await eventually(async () => {
      seen.push(...(await map.frames(30)).map((state) => state.players[0].x));
      assert.equal(seen.at(-1), x);
    });
    assert.deepEqual(
      seen,
      seen.toSorted((a, b) => a - b),
    );
    assert.ok(new Set(seen.filter((between) => between > from && between < x)).size >= 5, `only ${seen}`);
  });
  await map.paints("ada", x - 6, 5, "trail");
});

mapTest("a live jump is not drawn", async ({ spoor, map }) => {
  await spoor.send([position("ada", -100, 5, { tick: 0 })]);
  await map.open(spoor.url, origin);
  await map.showsPlayer("ada", -100, 5);
  await spoor.send([position("ada", 60, 5, { tick: 6 })]);
  await map.until(({ players: [ada] }) => assert.notEqual(ada.x, -100));
  assert.equal((await map.state()).players[0].x, 60);
  await map.assertUnpainted("ada", -20, 5);
});

mapTest(
  "the camera follows a player across surfaces and instances, and stays when they vanish",
  async ({ spoor, map }) => {
    await spoor.send([position("ada", 10, 10), position("bo", 50, 0)]);
    await map.open(spoor.url, origin);
    await map.page.locator("#player-search").fill("AD");
    await map.page.getByRole("button", { name: "ada" }).click();
    await map.shows({ following: "ada", view: { x: 10, y: 10, zoom: 4 } });

    await spoor.send([position("ada", 500, -70, { surface: "vulcanus" })]);
    await map.shows({ instance: "1", surface: "vulcanus", view: { x: 500, y: -70, zoom: 4 }, players: ["ada"] });

    await spoor.send([leave("ada")]);
    await map.says("#notice", /ada is offline/);
    await map.shows({ following: "ada", surface: "vulcanus", view: { x: 500, y: -70, zoom: 4 }, players: [] });

    await spoor.send([position("ada", -8, 9, { instanceId: "2" })]);
    await map.shows({ instance: "2", surface: "nauvis", view: { x: -8, y: 9, zoom: 4 }, players: ["ada"] });
  },
);

mapTest("the page says that it is stale, and reconnects by itself", async ({ spoor, map }) => {
  map.expectsNetworkErrors = true;
  await spoor.send([position("ada", 1, 2), position("bo", 9, 9)]);
  await map.open(spoor.url, origin);
  await map.shows({ status: "live", players: ["ada", "bo"] });

  await spoor.stop();
  await map.says("#notice", /stale/);
  await map.shows({ status: "stale", players: ["ada", "bo"] });

  await spoor.launch();
  await spoor.send([position("ada", 7, 8), leave("bo")]);
  await map.shows({ status: "live", players: ["ada"] });
  await map.showsPlayer("ada", 7, 8);
  await map.page.locator("#notice").waitFor({ state: "hidden" });
});
