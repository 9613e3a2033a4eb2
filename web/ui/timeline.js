// The time axis: scrubbing, zooming and panning it, and fetching the bars for what it shows.

import { Held } from "../api/held.js";
import { SharpCanvas } from "../draw/canvas.js";
import { drawTimeAxis, RULER_HEIGHT } from "../draw/time-axis.js";
import { barsDue, LAG_MS } from "../logic/bars.js";
import { watchChanges } from "../logic/changes.js";
import { clamp } from "../logic/clamp.js";
import { coverageOf } from "../logic/lacks.js";
import { nearest } from "../logic/nearest.js";
import { DETAILED_SPEED, SETTLE_MS } from "../logic/playback-clock.js";
import { TimeAxis } from "../logic/time-axis.js";
import { counted, inSentence } from "../logic/wording.js";
import { partsWithin, worldAt } from "../logic/worlds.js";
import { byId, find, setAttribute, setText, show } from "./dom.js";
import { watchGestures } from "./gestures.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { Activity, Change } from "../api/types.js" */
/** @import { Fetched } from "../logic/bars.js" */
/** @import { Span } from "../logic/periods.js" */
/** @import { MapModel } from "../model/map-model.js" */

/** @typedef {Omit<Activity, "stepMs"> & {fetched: Fetched}} Bars */

const FIRST_SPAN_MS = { least: 10 * 60_000, most: 6 * 3_600_000 };
const BAR_PIXELS = 3;
/** Bars are fetched in blocks of this many, so a moving axis seldom asks anew. */
const BLOCK = 40;
const ZOOM_STEP = 2;
/** A tap or a hover this near to a change is on it. */
const CHANGE_PIXELS = 4;
/** A timelapse takes at least this long to cross the axis. */
const CROSSING_MS = 15_000;
/** A playhead that is more than so many of a span's lengths away from it is left off the axis. */
const FAR_SPANS = 10;

/**
 * @param {MapModel} model
 * @param {ApiClient} api
 * @param {() => Change[] | undefined} changesOf When the place that is being asked about changed.
 */
export function bindTimeline(model, api, changesOf) {
  const axis = new TimeAxis();
  const element = find("axis", HTMLCanvasElement);
  /** @type {number | null} The pixel under the mouse. */
  let hoverX = null;
  /** The axis keeps the playhead in sight, until the viewer moves it away. */
  let tracking = true;
  let seeks = 0;
  let wasLive = true;
  let sized = false;
  /** What the canvas shows, to tell when it need not be drawn. */
  let drawn = "";
  /** @type {Held<Bars>} */
  const activity = new Held(api.revisions, () => (drawn = ""));
  /** @type {Held<Bars>} */
  const removals = new Held(api.revisions, () => (drawn = ""));
  const changesDiffer = watchChanges();
  const canvas = new SharpCanvas(element, () => (drawn = ""));
  const scrub = (/** @type {number} */ x) => goTo(axis.timeAt(clamp(x / canvas.width, 0, 1)));

  watchGestures(element, {
    tap: ({ x }) => {
      const change = changeAt(x);
      if (change) model.seek(change.toMs);
      else scrub(x);
    },
    drag: (by, at, start) => (start.y > canvas.height - RULER_HEIGHT ? pan(by.x) : scrub(at.x)),
    slide: (by) => pan(by.x),
    zoom: (factor, { x }) => zoom(factor, x / canvas.width),
    hover: (at) => (hoverX = at?.x ?? null),
  });
  element.addEventListener("keydown", onKey);
  byId("axis-in").addEventListener("click", () => zoom(ZOOM_STEP));
  byId("axis-out").addEventListener("click", () => zoom(1 / ZOOM_STEP));
  byId("go-live").addEventListener("click", () => (tracking = true));

  /**
   * @param {number} factor
   * @param {number} [share] What stays put. By default it is the playhead, or the middle if that is out of sight.
   */
  function zoom(factor, share) {
    const { clock, cluster } = model;
    const playhead = axis.shareOf(clock.timeMs);
    axis.zoomAt(factor, share ?? (showsPlayhead() ? playhead : 0.5), cluster.nowMs);
    tracking = showsPlayhead();
    sized = true;
  }

  /** @param {Span} span It comes into sight. So does the playhead, unless that would leave it a speck. */
  function widen({ from, to }) {
    fitHistory();
    const { timeMs } = model.clock;
    tracking = Math.max(from - timeMs, timeMs - to) <= FAR_SPANS * Math.max(to - from, axis.spanMs);
    axis.takeIn(tracking ? [from, to, timeMs] : [from, to], model.cluster.nowMs);
    sized = true;
  }

  /** Called on every frame, and draws only if a pixel would differ. */
  function draw() {
    const { clock, cluster, format, live, worlds, world } = model;
    const { nowMs } = cluster;
    const { width } = canvas;
    tracking ||= clock.seeks !== seeks || live !== wasLive;
    [seeks, wasLive] = [clock.seeks, live];
    if (tracking && clock.rate > DETAILED_SPEED && !showsPlayhead()) axis.spanMs = Math.max(axis.spanMs, clock.rate * CROSSING_MS);
    if (tracking && live && Math.abs(axis.shareOf(nowMs) - 0.5) > 0.49) axis.place(nowMs, 0, nowMs);
    else if (tracking) axis.reveal(clock.timeMs, Math.max(nowMs, clock.timeMs));

    const pixels = [clock.timeMs, Math.min(nowMs, axis.toMs)].map((ms) => Math.round(axis.shareOf(ms) * width));
    const terrain = { chartedMs: model.terrainTimes.fromMs ?? Infinity, heldMs: model.comparison.onView ? model.comparison.heldMs : null };
    const picture = [...pixels, terrain.chartedMs, terrain.heldMs, axis.toMs, axis.spanMs, live, format.zone, hoverX, world?.fromMs, worlds.length].join();
    if (!changesDiffer(changesOf()) && picture === drawn) return;
    drawn = picture;
    const hoverMs = hoverX === null ? null : axis.timeAt(hoverX / width);
    const bars = { buckets: buckets(), removals: removals.value?.buckets ?? [], changes: changesOf() ?? [] };
    drawTimeAxis(canvas, axis, { ...bars, ...terrain, worlds, world, format, timeMs: clock.timeMs, nowMs, live, hoverMs });
    describe(hoverMs);
  }

  /** @param {number} localMs */
  function update(localMs) {
    const { clock, format, following, place, world } = model;
    fitHistory();
    if (place || following !== null) fetchBars(localMs);

    const { error, value } = activity;
    let caption = following === null ? "Players on this surface" : `When ${inSentence(following)} was on`;
    if (removals.value?.buckets.some(({ removed }) => removed)) caption += " · removals in red";
    if (changesOf()?.length) caption += " · changes in green";
    if (world) caption += ` · world ${inSentence(world.worldId)}`;
    if (error !== null) caption = `Activity could not be loaded. ${error}`;
    else if (removals.error !== null) caption += " · removals could not be loaded";
    else if (value?.partial || removals.value?.partial) caption += " (partial)";
    setText(byId("axis-caption"), caption);

    setAttribute(element, "aria-valuemin", Math.floor(Math.min(axis.fromMs, clock.timeMs) / 1000) * 1000);
    setAttribute(element, "aria-valuemax", Math.ceil(Math.max(axis.toMs, clock.timeMs) / 1000) * 1000);
    setAttribute(element, "aria-valuenow", Math.floor(clock.timeMs / 1000) * 1000);
    setAttribute(element, "aria-valuetext", model.live ? "Live" : format.full(clock.timeMs));
  }

  /** @param {number} x */
  function changeAt(x) {
    const timeMs = axis.timeAt(x / canvas.width);
    const distanceOf = (/** @type {Change} */ { fromMs, toMs }) => Math.max(fromMs - timeMs, timeMs - toMs);
    return nearest(changesOf() ?? [], distanceOf, (CHANGE_PIXELS * axis.spanMs) / canvas.width);
  }

  function showsPlayhead() {
    const share = axis.shareOf(model.clock.timeMs);
    return share >= 0 && share <= 1;
  }

  /** Whose activity the bars show. */
  function filter() {
    const { following, place } = model;
    return following === null ? { instance: place?.instanceId, surface: place?.surface } : { player: following };
  }

  const buckets = () => activity.value?.buckets ?? [];

  /** Sizes the axis, once, to the history that there is. */
  function fitHistory() {
    const { cluster, clock, live } = model;
    const starts = cluster.instances.flatMap(({ surfaces }) => surfaces.map(({ fromMs }) => fromMs));
    // The terrain may have grown where nobody was recorded.
    const { fromMs: chartedMs } = model.terrainTimes;
    if (chartedMs !== undefined && chartedMs < Infinity) starts.push(chartedMs);
    if (sized || starts.length === 0 || chartedMs === undefined || !cluster.timeKnown) return;
    sized = true;
    const historyMs = 1.05 * (cluster.nowMs - starts.reduce((a, b) => Math.min(a, b)));
    axis.spanMs = clamp(historyMs, FIRST_SPAN_MS.least, FIRST_SPAN_MS.most);
    axis.place(live ? cluster.nowMs : clock.timeMs, 0.1, cluster.nowMs);
  }

  /** @param {number} localMs */
  function fetchBars(localMs) {
    const step = axis.stepFor(canvas.width / BAR_PIXELS);
    const from = Math.floor(axis.fromMs / (step * BLOCK)) * step * BLOCK;
    const to = Math.ceil(axis.toMs / (step * BLOCK)) * step * BLOCK;
    const [whose, { runs }] = [filter(), model];
    // Only the newest bar still grows.
    const maxAgeMs = to > model.cluster.nowMs ? Math.max(3000, step / 4) : Infinity;
    const detail = { from, to, step };
    const reads = { history: { ...whose, to } };
    /** @type {(signal: AbortSignal, of?: "removals") => Promise<Bars>} */
    const ask = async (signal, of) => {
      const { value: held } = of ? removals : activity;
      const present = { revision: api.revisions.of(reads), nowMs: model.cluster.nowMs, lagMs: LAG_MS[of ?? "players"] };
      const { span, fetched } = barsDue(held?.partial ? undefined : held?.fetched, detail, present);
      const kept = held?.buckets.filter(({ fromMs }) => fromMs >= from && fromMs < span.from) ?? [];
      const barsOf = async (/** @type {Span} */ part) => {
        const answer = await api.activity({ ...whose, ...part, step, of }, signal);
        const buckets = answer.buckets.map((bucket) => ({
          ...bucket,
          fromMs: Math.max(bucket.fromMs, part.from),
          toMs: Math.min(bucket.toMs, part.to + 1),
        }));
        return { ...answer, buckets };
      };
      const parts = await Promise.all(partsWithin(runs, span).map(barsOf));
      return { buckets: [...kept, ...parts.flatMap(({ buckets }) => buckets)], fetched, ...coverageOf(parts) };
    };
    const question = { about: [whose, runs], detail, reads, maxAgeMs, minGapMs: 250 };
    activity.keep({ ...question, ask }, localMs);
    if (model.can.actions) removals.keep({ ...question, ask: (signal) => ask(signal, "removals") }, localMs);
  }

  /** @param {number | null} hoverMs */
  function describe(hoverMs) {
    const tip = byId("axis-tip");
    show(tip, hoverMs !== null);
    if (hoverMs === null || hoverX === null) return;
    const [bucket, removal] = [activity, removals].map(({ value }) => {
      return value?.buckets.find(({ fromMs, toMs }) => fromMs <= hoverMs && hoverMs < toMs);
    });
    const world = worldAt(model.worlds, hoverMs);
    const facts = [world && `world ${inSentence(world.worldId)}`, bucket && counted(bucket.players, "player")];
    if (removal?.removed) facts.push(`${counted(removal.removed, "thing")} removed`);
    const change = changeAt(hoverX);
    if (change) facts.push(`${counted(change.tiles, "tile")} changed`);
    setText(tip, [model.format.full(hoverMs), ...facts].filter(Boolean).join(" · "));
    const left = clamp(hoverX - tip.offsetWidth / 2, 0, canvas.width - tip.offsetWidth);
    tip.style.transform = `translateX(${Math.round(left)}px)`;
  }

  /** @param {number} timeMs */
  function goTo(timeMs) {
    if (timeMs > model.cluster.nowMs - SETTLE_MS) model.goLive();
    else model.seek(timeMs);
  }

  /** @param {number} dx */
  function pan(dx) {
    axis.panBy(-dx / canvas.width, model.cluster.nowMs);
    tracking = showsPlayhead();
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const { timeMs } = model.clock;
    const { spanMs, fromMs } = axis;
    const nudgeMs = Math.max(spanMs / 100, model.live ? 2 * SETTLE_MS : 0);
    /** @type {Record<string, number | undefined>} */
    const targets = {
      ArrowLeft: timeMs - nudgeMs,
      ArrowDown: timeMs - nudgeMs,
      ArrowRight: timeMs + nudgeMs,
      ArrowUp: timeMs + nudgeMs,
      PageDown: timeMs - spanMs / 10,
      PageUp: timeMs + spanMs / 10,
      Home: fromMs,
      End: Infinity,
    };
    const target = targets[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target !== undefined) goTo(target);
    else if (event.key === "+" || event.key === "=") zoom(ZOOM_STEP);
    else if (event.key === "-") zoom(1 / ZOOM_STEP);
    else return;
    event.preventDefault();
  }

  return { draw, update, widen };
}
