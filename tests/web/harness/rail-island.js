// An island with a lake in its middle, and the steps of planning a railway on it.

import assert from "node:assert/strict";
import { inflateSync } from "node:zlib";

import { position, shore } from "./events.js";
import { eventually } from "./wait.js";

export const PLACE = { instance: "1", surface: "nauvis" };
/** The panel is left of the island's middle, and there is uncharted land to the right. */
export const VIEW = { ...PLACE, x: -20, y: 0, zoom: 3 };
export const isLake = (x, y) => Math.hypot(x, y) < 16;
export const end = (x, y, direction) => ({ x, y, direction });

/** Charts the tiles from -96 to 96 each way. */
export async function chart(spoor) {
  const chunks = Array.from({ length: 36 }, (_, n) => shore((n % 6) - 3, Math.floor(n / 6) - 3, isLake));
  await spoor.send([...chunks, position("ada", 80, -80)]);
  await eventually(async () => assert.equal((await spoor.get("v1/instances/1/surfaces/nauvis/terrain")).chunks, 36));
}

export async function openPlanner(spoor, map) {
  await chart(spoor);
  await map.open(spoor.url, VIEW);
  await map.page.getByRole("button", { name: "Plan a railway" }).click();
  await map.says("#rail-status", /Pick the start/);
}

export const move = async (map, x, y) => map.page.mouse.move(...(await map.pointAt(x, y)));
export const click = async (map, x, y) => map.page.mouse.click(...(await map.pointAt(x, y)));
export const press = (map, name) => map.page.locator("#rail").getByRole("button", { name, exact: true }).click();
export const railOf = async (map, check) => (await map.until(({ rail }) => check(rail))).rail;
export const sockets = (map) => map.requests.filter(({ pathname }) => pathname.endsWith("/nauvis/rail")).length;

/** Waits until the line has this last end, and returns all of its ends. */
export async function arrives(map, last) {
  return (await railOf(map, ({ line, searching }) => assert.deepEqual([line.at(-1), searching], [last, false]))).line;
}

/** Waits until so many pieces are in the line, and so many on offer. */
export function hasPieces(map, laid, offered) {
  const count = (ends) => Math.max(0, ends.length - 1);
  return railOf(map, ({ line, offer }) => assert.deepEqual([count(line), count(offer)], [laid, offered]));
}

/** Starts west of the lake, and turns the end there and back, so that every line arrives heading east. */
export async function startEastwards(map) {
  await click(map, -50, 1);
  await move(map, -30, 1);
  await arrives(map, end(-30, 1, "e"));
  for (const key of ["r", "Shift+R"]) await map.page.keyboard.press(key);
}

/** Pins a line from one side of the lake to the other. */
export async function crossLake(map) {
  await startEastwards(map);
  await click(map, 50, 1);
  return arrives(map, end(50, 1, "e"));
}

/** Between the panel and the list of players, this leaves room for the island and the uncharted land east of it. */
export const WIDE = { viewport: { width: 1640, height: 760 } };

export const entitiesOf = (text) => JSON.parse(inflateSync(Buffer.from(text.slice(1), "base64"))).blueprint.entities;

export async function copyBlueprint(map, pieces) {
  await press(map, "Copy blueprint");
  await map.says("#toast", new RegExp(`Copied a blueprint of ${pieces} pieces`));
  return entitiesOf(await map.clipboard());
}
