// Links and gps tags.

import assert from "node:assert/strict";
import { test } from "node:test";

import { formatGps, tagsIn } from "../../../web/logic/gps.js";
import { formatLink, parseLink } from "../../../web/logic/link.js";

test("a link carries any name there and back", () => {
  const link = {
    instance: "a&b=c",
    surface: "#?/ +%",
    x: -12.25,
    y: 0,
    zoom: 0.125,
    timeMs: 0,
    follow: "<ü🚂>",
    utc: true,
    size: [390, 512],
    pin: [1.5, -2],
    near: [812, -344, 32],
    period: [0, 1_790_000_000_000],
    camera: "e,ve",
  };
  assert.deepEqual(parseLink(new URL(formatLink(link), "http://127.0.0.1/").hash), link);
});

test("a value that makes no sense costs only itself", () => {
  assert.deepEqual(parseLink("#x=NaN&y=&zoom=-1&t=1e99&tz=mars&follow=&size=0,5&pin=1&near=1,,3&period=9,2&surface=gleba&%"), { surface: "gleba" });
});

test("a written time needs its zone", () => {
  assert.equal(parseLink("#t=2026-09-21T14:00:00+02:00").timeMs, Date.parse("2026-09-21T12:00:00Z"));
  assert.deepEqual(parseLink("#t=2026-09-21T14:00:00"), {});
});

test("a gps tag is found in a line of chat, and is on Nauvis unless it says otherwise", () => {
  assert.deepEqual(tagsIn("bo: biters at [gps=-12.5,40,Nauvis Orbit]!"), [
    { x: -12.5, y: 40, surface: "Nauvis Orbit", surfaceGiven: true },
  ]);
  assert.deepEqual(tagsIn("[gps=1, 2]"), [{ x: 1, y: 2, surface: "nauvis", surfaceGiven: false }]);
});

test("a broken tag, or one beyond the world, is no tag", () => {
  for (const text of ["", "[gps=1]", "[gps=a,b]", "[gps=1,2", "[gps=9000000,0]"])
    assert.deepEqual(tagsIn(text), [], text);
});

test("a spot is copied to a tenth of a tile", () => {
  assert.equal(formatGps({ x: 12.345, y: -0.01, surface: "gleba" }), "[gps=12.3,0,gleba]");
});
