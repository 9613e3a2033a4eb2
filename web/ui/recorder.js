// Records a playback as a WebM timelapse: the map's layers, with the place and the time on top.

import { fillRect, FONT, paintSprite } from "../draw/canvas.js";
import { SPEEDS } from "../logic/playback-clock.js";
import { inSentence } from "../logic/wording.js";
import { byId, find, setAttribute } from "./dom.js";
import { saveFile } from "./save-file.js";
import { toast } from "./toast.js";

/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */

const TYPES = ["video/webm;codecs=vp8", "video/webm"];
const FRAMES_A_SECOND = 30;
const BITS_A_SECOND = 5_000_000;
const LONGEST_SIDE = 1920;
/** The film is held in memory until it is saved. */
const MAX_BYTES = 256 * 2 ** 20;
/** Started while live or at a world's end, a film covers the chosen period in at most this long, if any speed allows. */
const FILM_MS = 60_000;
const CAPTION_HEIGHT = 30;

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 */
export function bindRecorder(model, inquiry) {
  const map = find("map", HTMLCanvasElement);
  /** @type {{recorder: MediaRecorder, film: HTMLCanvasElement} | null} */
  let take = null;
  byId("record").addEventListener("click", () => (take ? stop() : start()));
  // A hidden tab draws no frames, and the film would show a still for as long.
  document.addEventListener("visibilitychange", () => document.hidden && take?.recorder.pause());

  function start() {
    const mimeType = TYPES.find((type) => globalThis.MediaRecorder?.isTypeSupported(type));
    if (!mimeType) return toast("This browser cannot record WebM.");
    if (!model.place) return toast("There is nothing to record yet.");
    if (model.live || model.atWorldEnd) {
      const [from, to] = [Math.max(inquiry.span.from, model.reach.from), Math.min(inquiry.span.to, model.reach.to)];
      model.clock.speed = SPEEDS.find((speed) => (to - from) / speed <= FILM_MS) ?? Math.max(...SPEEDS);
      model.playFrom(from);
    }
    model.changeClock((clock) => (clock.playing = true));

    const scale = Math.min(1, LONGEST_SIDE / Math.max(map.width, map.height));
    // Video encoders want even sides.
    const [width, height] = [map.width, map.height].map((side) => 2 * Math.ceil((side * scale) / 2));
    const film = paintSprite(width, height, 1, () => {});
    const stream = film.captureStream(FRAMES_A_SECOND);
    const recorder = new MediaRecorder(stream, { mimeType, videoBitsPerSecond: BITS_A_SECOND });
    const name = [model.place.instanceId, model.place.surface, model.format.toInput(model.clock.timeMs)];
    /** @type {Blob[]} */
    const chunks = [];
    let bytes = 0;
    recorder.addEventListener("dataavailable", ({ data }) => {
      chunks.push(data);
      bytes += data.size;
      if (bytes > MAX_BYTES && take?.recorder === recorder) stop();
    });
    recorder.addEventListener("stop", () => {
      if (take?.recorder === recorder) stop();
      for (const track of stream.getTracks()) track.stop();
      if (bytes > 0) saveFile(new Blob(chunks, { type: "video/webm" }), name, "webm");
      toast(bytes > 0 ? "Saved the timelapse." : "The recording was too short to hold a picture.");
    });
    recorder.start(1000);
    take = { recorder, film };
    setAttribute(byId("record"), "aria-pressed", true);
    toast("Recording. Pause, or press the button again, to save it.");
  }

  function stop() {
    take?.recorder.stop();
    take = null;
    setAttribute(byId("record"), "aria-pressed", false);
  }

  /** @param {HTMLCanvasElement} film */
  function compose(film) {
    const context = film.getContext("2d");
    const { scene, format, clock, view } = model;
    if (!context || !scene.place) return;
    // The film keeps its size when the map's changes, so the map is cropped to fill it.
    const fit = Math.max(film.width / map.width, film.height / map.height);
    const [width, height] = [map.width * fit, map.height * fit];
    context.drawImage(map, (film.width - width) / 2, (film.height - height) / 2, width, height);

    const unit = width / view.width;
    const place = [model.nameOf(scene.place.instanceId), scene.place.surface].map(inSentence);
    const caveats = scene.terrain ? ["terrain as last charted"] : [];
    const caption = [format.full(scene.timeMs), `${clock.speed}×`, ...place, ...caveats].join(" · ");
    fillRect(context, "#131314d9", 0, film.height - CAPTION_HEIGHT * unit, film.width, CAPTION_HEIGHT * unit);
    context.fillStyle = "#ffe6c0";
    context.font = `600 ${13 * unit}px ${FONT}`;
    context.fillText(caption, 10 * unit, film.height - 10 * unit, film.width - 20 * unit);
  }

  /** Called on every frame, once the map is drawn. */
  return () => {
    if (!take) return;
    const { live, clock, replay, focus } = model;
    if (live || !clock.playing) return stop();
    const { recorder, film } = take;
    if (!replay.progress(focus).loaded) return recorder.pause();
    recorder.resume();
    compose(film);
  };
}
