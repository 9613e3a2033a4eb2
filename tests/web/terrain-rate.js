// Benchmark: scrubbing and playing terrain's history in headless Chromium, on the surface that has the most chunks.
// It takes `--data-dir DIR` to start a server on, or the `--url` of one that runs. Run it when nothing else is busy.

import assert from "node:assert/strict";
import path from "node:path";
import { parseArgs } from "node:util";

import { launchChromium } from "./harness/chromium.js";
import { MapPage } from "./harness/map-page.js";
import { Spoor } from "./harness/spoor.js";
import { eventually } from "./harness/wait.js";

const SCREEN = { width: 1280, height: 800 };
const STEPS = 40;
const SPEED = 3600;
const MEASURE_MS = 10_000;

const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];

async function largestSurface(spoor) {
  const { instances } = await spoor.get("v1/instances");
  const summaries = [];
  for (const { instanceId: instance, charted = [] } of instances) {
    for (const surface of charted) {
      const route = `v1/instances/${encodeURIComponent(instance)}/surfaces/${encodeURIComponent(surface)}/terrain`;
      summaries.push({ instance, surface, ...(await spoor.get(route)) });
    }
  }
  const [largest] = summaries.sort((a, b) => b.chunks - a.chunks);
  assert.ok(largest?.updatedMs > largest?.historyFromMs, "no surface has a history of terrain");
  return largest;
}

/** From moving the playhead to the end of the frame that has all of its tiles. The page has seen none of the times. */
async function measureSteps(map, times) {
  const durations = await map.page.evaluate(async (times) => {
    const durations = [];
    for (const timeMs of times) {
      const link = new URLSearchParams(location.hash.slice(1));
      link.set("t", timeMs);
      link.delete("size");
      const startMs = performance.now();
      location.hash = String(link);
      const isDrawn = ({ terrain, timeMs: shownMs }) => shownMs === timeMs && terrain?.complete;
      do await new Promise(requestAnimationFrame);
      while (!isDrawn(spoorMap.state()) && performance.now() - startMs < 30_000);
      // A task runs once the browser has painted the frame.
      await new Promise((resolve) => setTimeout(resolve));
      durations.push(performance.now() - startMs);
      await new Promise((resolve) => setTimeout(resolve, 200));
    }
    return durations;
  }, times);
  const [median, slow] = [0.5, 0.95].map((share) => percentile(durations, share).toFixed(0));
  return `a scrub step is drawn in ${median} ms at the median, and ${slow} ms at p95`;
}

/** A frame counts only if the playhead has moved in it. It ends early if the history does. */
async function measurePlayback(map, untilMs) {
  await map.page.locator("#speed").selectOption(String(SPEED));
  await map.page.locator("#play").click();
  const { gaps, playedMs, lags, pictures } = await map.page.evaluate(
    async ([durationMs, untilMs]) => {
      const [gaps, lags, pictures] = [[], [], new Set()];
      const startMs = await new Promise(requestAnimationFrame);
      const firstMs = spoorMap.state().timeMs;
      let lastMs = firstMs;
      for (let nowMs = startMs, drawnMs = startMs; nowMs - startMs < durationMs && lastMs < untilMs; ) {
        nowMs = await new Promise(requestAnimationFrame);
        const { timeMs, terrain } = spoorMap.state();
        if (timeMs === lastMs) continue;
        gaps.push(nowMs - drawnMs);
        lags.push(timeMs - terrain.timeMs);
        pictures.add(terrain.timeMs);
        [lastMs, drawnMs] = [timeMs, nowMs];
      }
      return { gaps, playedMs: lastMs - firstMs, lags, pictures: pictures.size };
    },
    [MEASURE_MS, untilMs],
  );
  const seconds = gaps.reduce((sum, gap) => sum + gap, 0) / 1000;
  return [
    `${(playedMs / 3_600_000 / seconds).toFixed(2)} hours a second play at ${(gaps.length / seconds).toFixed(1)} frames a second over ${seconds.toFixed(1)} s`,
    `95% of frames within ${percentile(gaps, 0.95).toFixed(0)} ms`,
    `terrain of ${(pictures / seconds).toFixed(1)} times a second, at most ${(percentile(lags, 0.95) / SPEED).toFixed(0)} ms of viewing behind at p95`,
  ].join("; ");
}

const { values: flags } = parseArgs({ options: { "data-dir": { type: "string" }, url: { type: "string" } } });
assert.ok(Boolean(flags.url) !== Boolean(flags["data-dir"]), "give either --data-dir or --url");
const spoor = flags.url ? Object.assign(new Spoor(), { url: flags.url.replace(/\/$/, "") }) : await Spoor.startOn(path.resolve(flags["data-dir"]));
let browser;
try {
  const { instance, surface, chunks, bounds, historyFromMs, updatedMs } = await eventually(() => largestSurface(spoor));
  const timeAt = (share) => Math.floor(historyFromMs + share * (updatedMs - historyFromMs));
  browser = await launchChromium();
  const hours = ((updatedMs - historyFromMs) / 3_600_000).toFixed(1);
  console.log(`${chunks} chunks over ${hours} hours, ${SCREEN.width}×${SCREEN.height}, Chromium ${browser.version()} without a GPU`);

  const middle = { x: (bounds.left + bounds.right) / 2, y: (bounds.top + bounds.bottom) / 2 };
  const whole = 560 / Math.max(bounds.right - bounds.left, bounds.bottom - bounds.top);
  for (const [name, zoom] of [["The whole map", whole], ["A pixel a tile", 1], ["Four pixels a tile", 4]]) {
    const map = await MapPage.create(browser, { viewport: SCREEN });
    const open = async (t) => {
      await map.open(spoor.url, { instance, surface, ...middle, zoom, t });
      await map.until((state) => assert.ok(state.timeMs === t && state.terrain.complete));
    };
    await open(timeAt(1));
    // The golden ratio spreads the steps over all of history, in both directions.
    const steps = await measureSteps(map, Array.from({ length: STEPS }, (_, n) => timeAt((0.1 + n * 0.618034) % 1)));
    // The end of history has the most on it.
    await open(Math.max(historyFromMs, updatedMs - 1.1 * SPEED * MEASURE_MS));
    await map.page.locator("#skip-idle").click();
    console.log(`${name}: ${steps}; ${await measurePlayback(map, updatedMs - 120_000)}`);
    await map.close();
  }
} finally {
  await browser?.close();
  await spoor.stop();
}
