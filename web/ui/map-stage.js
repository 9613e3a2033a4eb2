// The map itself: its canvas, camera controls, scale bar and coordinates. Taps and hovers go to a tool.

import { SharpCanvas } from "../draw/canvas.js";
import { createRenderer } from "../draw/renderer.js";
import { subjectOf } from "../logic/scene.js";
import { counted } from "../logic/wording.js";
import { byId, find, setText } from "./dom.js";
import { bindEdgeHints } from "./edge-hints.js";
import { watchGestures } from "./gestures.js";

/** @import { Spot } from "../logic/viewport.js" */
/** @import { MapModel } from "../model/map-model.js" */

/**
 * What the pointer does on the map, besides moving the camera. Spots are in tiles.
 * @typedef {object} Tool
 * @property {(spot: Spot, touch: boolean) => void} tap
 * @property {(spot: Spot | null) => void} hover Called again whenever the map moves under the pointer.
 * @property {(from: Spot, to: Spot, done: boolean) => void} [drag] Takes the place of panning.
 * @property {(at: Spot, start: Spot) => boolean} [grips] Is offered a drag, in pixels, and says whether it takes it.
 * @property {boolean} [takesDoubleClicks] They are two taps, and do not zoom.
 */

export const ZOOM_STEP = 1.5;
const SCALE_PIXELS = 110;

/** @typedef {ReturnType<typeof bindStage>} MapStage */

/**
 * @param {MapModel} model
 * @param {Tool} tool
 */
export function bindStage(model, tool) {
  const { view } = model;
  const element = find("map", HTMLCanvasElement);
  const render = createRenderer();
  const showHints = bindEdgeHints(model);
  const canvas = new SharpCanvas(element, measure);
  new ResizeObserver(measure).observe(byId("visible-part"));
  /** @type {Spot | null} The pixel under the mouse. */
  let pointer = null;
  const tile = (/** @type {Spot} */ { x, y }) => view.toWorld(x, y);
  /** The tile under the mouse, or else the one in the middle. */
  const spot = () => (pointer ? tile(pointer) : view.middle);
  /** @type {(at: Spot, start: Spot) => boolean} Offers a drag, in pixels, to whatever is drawn to be dragged. */
  const grips = () => false;
  const stage = { tool, grips, canvas, spot, draw, update };

  watchGestures(element, {
    tap: (at, touch, second) => (!second || stage.tool.takesDoubleClicks) && stage.tool.tap(tile(at), touch),
    drag: (by, at, start) => {
      if (stage.tool.drag) stage.tool.drag(tile(start), tile(at), false);
      else if (!stage.tool.grips?.(at, start) && !stage.grips(at, start)) model.pan(by.x, by.y);
    },
    drop: (at, start) => stage.tool.drag?.(tile(start), tile(at), true),
    zoom: (factor, at) => model.zoom(factor, at),
    slide: (by) => {
      // Fingers drift while they pinch, and that should not end following.
      if (!model.followed) model.pan(by.x, by.y);
    },
    hover: (at) => {
      pointer = at;
      if (!at) stage.tool.hover(null);
      showReadouts();
    },
  });
  element.addEventListener("dblclick", ({ offsetX: x, offsetY: y }) => {
    if (stage.tool.takesDoubleClicks) return;
    model.setPin(null);
    model.zoom(2, { x, y });
  });
  byId("zoom-in").addEventListener("click", () => model.zoom(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => model.zoom(1 / ZOOM_STEP));
  byId("frame").addEventListener("click", () => model.frameEveryone());

  /** The style sheet gives the visible part the cell of its grid that no banner, legend or button has. */
  function measure() {
    const [whole, { x, y, width, height }] = [element, byId("visible-part")].map((box) => box.getBoundingClientRect());
    const subject = subjectOf(model.scene);
    const wasOnCanvas = subject.every((spot) => view.shows(spot));
    view.resize(whole.width, whole.height, { x: x - whole.x, y: y - whole.y, width, height });
    if (wasOnCanvas) view.reveal(subject);
    model.redraw();
  }

  function draw() {
    canvas.begin();
    render(canvas, view, model.scene);
  }

  function update() {
    showHints();
    showReadouts();
  }

  function showReadouts() {
    const { tiles, pixels } = view.scaleBar(SCALE_PIXELS);
    setText(byId("scale"), counted(tiles, "tile"));
    byId("scale").style.width = `${Math.round(pixels)}px`;
    const { x, y } = spot();
    setText(byId("coordinates-text"), `${x.toFixed(1)}, ${y.toFixed(1)}`);
    if (pointer) stage.tool.hover({ x, y });
  }

  return stage;
}
