// Records a playback as a WebM timelapse: the map's layers, with the place and the time on top.

import { fillRect, FONT, paintSprite } from "../draw/canvas.js";
import { SETTLE_MS, speedInWords, SPEEDS } from "../logic/playback-clock.js";
import { inSentence } from "../logic/wording.js";
import { byId, find, setAttribute } from "./dom.js";
import { Film, FRAME_MS } from "./film.js";
import { saveFile } from "./save-file.js";
import { toast } from "./toast.js";

/** @import { Revisions } from "../api/revisions.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { Terrain } from "../model/terrain.js" */

const LONGEST_SIDE = 1920;
/** The film is held in memory until it is saved. */
const MAX_BYTES = 256 * 2 ** 20;
/** Started while live or at a world's end, a film covers the chosen period in at most this long, if any speed allows. */
const FILM_MS = 60_000;
const CAPTION_HEIGHT = 30;
const WARNING_MS = 15_000;

/**
 * @typedef {object} Take
 * @property {Film} film
 * @property {HTMLCanvasElement} canvas
 * @property {string[]} name
 * @property {number} presentMs Where history ended when the film began. A film that runs faster than time ends there.
 * @property {number | null} shotMs The playhead in the last frame.
 * @property {number} dueMs When the playhead may next move, on the local clock.
 * @property {boolean} partial Some frame was made from history that was not whole.
 */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {Terrain} terrain
 * @param {Revisions} revisions
 */
export function bindRecorder(model, inquiry, terrain, revisions) {
  const map = find("map", HTMLCanvasElement);
  /** @type {Take | null} */
  let take = null;
  byId("record").addEventListener("click", () => (take ? save(take) : start()));
  // Nobody can be taken out of frames that have been made.
  revisions.onDirectives(() => {
    if (!take?.film.frames) return;
    take.film.finish();
    stop();
    toast("A player was hidden or erased, so the recording was dropped. Record it again.", WARNING_MS);
  });

  function start() {
    if (!model.place) return toast("There is nothing to record yet.");
    if (model.live || model.atWorldEnd) {
      const to = Math.min(inquiry.span.to, model.reach.to);
      const from = Math.max(inquiry.span.from, model.reach.from, firstRecordedMs(to));
      // At 1×, a film would never reach the present.
      model.clock.speed = SPEEDS.find((speed) => speed > 1 && (to - from) / speed <= FILM_MS) ?? Math.max(...SPEEDS);
      model.playFrom(from);
    }
    model.changeClock((clock) => ([clock.playing, clock.allowanceMs] = [true, 0]));

    const scale = Math.min(1, LONGEST_SIDE / Math.max(map.width, map.height));
    // Video encoders want even sides.
    const [width, height] = [map.width, map.height].map((side) => 2 * Math.ceil((side * scale) / 2));
    const canvas = paintSprite(width, height, 1, () => {});
    const name = [model.place.instanceId, model.place.surface, model.format.toInput(model.clock.timeMs)];
    const presentMs = model.cluster.nowMs - SETTLE_MS;
    take = { film: new Film(canvas), canvas, name, presentMs, shotMs: null, dueMs: 0, partial: false };
    setAttribute(byId("record"), "aria-pressed", true);
    toast("Recording. Pause, or press the button again, to save it.");
  }

  /**
   * When the instance on view first had a player, or its surface terrain. A film of all time starts there.
   * @param {number} beforeMs
   */
  function firstRecordedMs(beforeMs) {
    const { surfaces = [] } = model.cluster.instances.find(({ instanceId }) => instanceId === model.place?.instanceId) ?? {};
    const firstMs = Math.min(model.terrainTimes.fromMs ?? Infinity, ...surfaces.map(({ fromMs }) => fromMs));
    return firstMs < beforeMs ? firstMs : 0;
  }

  function stop() {
    take = model.clock.allowanceMs = null;
    setAttribute(byId("record"), "aria-pressed", false);
  }

  /** @param {Take} ended */
  async function save(ended) {
    const { film, name, shotMs, partial } = ended;
    stop();
    toast("Finishing the timelapse…", WARNING_MS);
    const { file, lost } = await film.finish();
    const failure = film.error === null ? "" : ` ${film.error.replace(/\.?$/, ".")}`;
    if (!file || shotMs === null) return toast(`Nothing was recorded.${failure || " The map was still loading."}`, WARNING_MS);
    saveFile(file, name, "webm");
    const caveats = [
      (lost > 0 || failure) && `It is not whole: the browser could not encode all of it.${failure}`,
      film.bytes > MAX_BYTES && `It is full, and ends at ${model.format.short(shotMs)}.`,
      partial && "History was partial, so players may be missing from it.",
    ].filter(Boolean);
    toast(["Saved the timelapse.", ...caveats].join(" "), caveats.length > 0 ? WARNING_MS : undefined);
  }

  /** @param {HTMLCanvasElement} film */
  function compose(film) {
    const context = film.getContext("2d");
    const { scene, format, clock, view, comparison } = model;
    if (!context || !scene.place) return;
    // The film keeps its size when the map's changes, so the map is cropped to fill it.
    const fit = Math.max(film.width / map.width, film.height / map.height);
    const [width, height] = [map.width * fit, map.height * fit];
    context.drawImage(map, (film.width - width) / 2, (film.height - height) / 2, width, height);

    const unit = width / view.width;
    const place = [model.nameOf(scene.place.instanceId), scene.place.surface].map(inSentence);
    const caveats = [
      terrain.isLatest && "terrain as last charted",
      terrain.beforeHistory?.standsIn && `terrain as of ${format.short(terrain.beforeHistory.fromMs)}`,
      comparison.onView && `compared with ${format.short(comparison.heldMs ?? 0)}`,
    ].filter((caveat) => scene.terrain && caveat);
    const caption = [format.full(scene.timeMs), speedInWords(clock.speed), ...place, ...caveats].join(" · ");
    fillRect(context, "#131314d9", 0, film.height - CAPTION_HEIGHT * unit, film.width, CAPTION_HEIGHT * unit);
    context.fillStyle = "#ffe6c0";
    context.font = `600 ${13 * unit}px ${FONT}`;
    context.fillText(caption, 10 * unit, film.height - 10 * unit, film.width - 20 * unit);
  }

  /**
   * Called on every frame, once the map is drawn. The playhead waits until its moment is on film, which in turn waits
   * for the paths, the terrain, the tags and the encoder.
   * @param {number} localMs
   */
  return (localMs) => {
    if (!take) return;
    const { live, clock, replay, focus } = model;
    const { film } = take;
    if (live || film.error !== null || film.bytes > MAX_BYTES) return void save(take);
    if (take.shotMs !== clock.timeMs) {
      const { loaded, partial, truncated, actionsError } = replay.progress(focus);
      if (!loaded || !terrain.settled || !model.awaited.every((isThere) => isThere())) {
        clock.allowanceMs = 0;
        // Whoever pauses while the map is loading has seen no more than the film has. A world's end is waited for.
        if (!clock.playing && !model.atWorldEnd) save(take);
        return;
      }
      compose(take.canvas);
      film.add();
      take.shotMs = clock.timeMs;
      take.partial ||= partial || truncated || actionsError !== null;
    }
    const caughtUp = clock.playing && clock.speed > 1 && clock.timeMs >= take.presentMs;
    if (caughtUp) model.goLive();
    if (!clock.playing) return void save(take);
    if (film.busy || localMs < take.dueMs || clock.allowanceMs !== 0) return;
    clock.allowanceMs = FRAME_MS;
    // A fast machine is held to the film's own pace, so that the viewer can steer the camera.
    take.dueMs = Math.max(take.dueMs, localMs - FRAME_MS) + FRAME_MS;
  };
}
