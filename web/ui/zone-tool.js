// The zones' hold on the map. While their panel is open, taps pick alerts and zones, and drags draw or reshape one.

import { pick } from "../logic/picking.js";
import { areaBetween, dragged, pickAlert, pickHandle, pickZone } from "../logic/zones.js";
import { byId, setAttribute } from "./dom.js";
import { agrees } from "./team/tab.js";

/** @import { Spot } from "../logic/viewport.js" */
/** @import { Area, Handle } from "../logic/zones.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */
/** @import { Zones } from "../model/zones.js" */
/** @import { MapStage, Tool } from "./map-stage.js" */

/** How near counts as on it, in pixels. */
const REACH = { mouse: 10, touch: 22 };
/** A tap draws a square with sides of twice this many pixels. */
const TAP_PIXELS = 40;
/** By a handle's y and x. */
const CURSORS = [
  ["nwse-resize", "ns-resize", "nesw-resize"],
  ["ew-resize", "move", "ew-resize"],
  ["nesw-resize", "ns-resize", "nwse-resize"],
];

/**
 * @param {MapModel} model
 * @param {Zones} zones
 * @param {Inquiry} inquiry
 * @param {MapStage} stage
 * @param {() => void} disarmAreaTool
 */
export function bindZoneTool(model, zones, inquiry, stage, disarmAreaTool) {
  const [{ editor }, { view }, map] = [zones, model, byId("map")];
  const ordinary = stage.tool;
  let holding = false;
  let reach = REACH.mouse;
  /** @type {{start: Spot, from: Spot, area: Area, handle: Handle} | {start: Spot, handle: null} | null} The drag that is going on. */
  let grip = null;
  const isDrawing = () => zones.editing && editor.drawing;

  /** @type {Tool} */
  const tool = {
    get drag() {
      return isDrawing() ? drawBetween : undefined;
    },
    grips(at, start) {
      if (grip?.start !== start) {
        const [area, handle] = [model.scene.zones?.chosen?.area, handleAt(start)];
        grip = area && handle ? { start, from: view.toWorld(start.x, start.y), area, handle } : { start, handle: null };
      }
      if (!grip.handle) return false;
      const to = view.toWorld(at.x, at.y);
      editor.draw(dragged(grip.area, grip.handle, { x: to.x - grip.from.x, y: to.y - grip.from.y }), true);
      return true;
    },
    tap(spot, touch) {
      if (isDrawing()) return drawAround(spot);
      const { alert, zone } = under(spot);
      if (alert) zones.replay.watch(alert);
      else if (zone) zones.choose(zone, false);
      else ordinary.tap(spot, touch);
    },
    hover(spot) {
      ordinary.hover(isDrawing() ? null : spot);
      const handle = spot && handleAt({ x: view.screenX(spot.x), y: view.screenY(spot.y) });
      const { alert, zone } = spot && !isDrawing() ? under(spot) : {};
      map.style.cursor = handle ? CURSORS[handle.y + 1][handle.x + 1] : alert || zone ? "pointer" : "";
    },
  };
  byId("zones-button").addEventListener("click", toggle);
  for (const type of /** @type {const} */ (["pointerdown", "pointermove"])) {
    map.addEventListener(type, ({ pointerType }) => (reach = pointerType === "touch" ? REACH.touch : REACH.mouse), true);
  }
  map.addEventListener("keydown", ({ key }) => key === "Enter" && isDrawing() && drawAround(stage.spot()));

  /** @type {(from: Spot, to: Spot, done: boolean) => void} */
  function drawBetween(from, to, done) {
    editor.draw(areaBetween(from, to), done);
  }

  /** @param {Spot} spot */
  function drawAround({ x, y }) {
    const half = TAP_PIXELS / view.zoom;
    drawBetween({ x: x - half, y: y - half }, { x: x + half, y: y + half }, true);
  }

  /** @param {Spot} pixel */
  function handleAt(pixel) {
    const chosen = model.scene.zones?.chosen;
    return chosen?.editable ? pickHandle(chosen.area, view, pixel, reach) : null;
  }

  /**
   * A player comes before an alert, and an alert before a zone. A tap never leaves changes that are not saved.
   * @param {Spot} spot
   */
  function under(spot) {
    const { scene } = model;
    const tiles = reach / view.zoom;
    if (!scene.zones || pick({ ...scene, trails: [] }, spot, tiles)) return {};
    const zone = zones.editing && (editor.dirty || editor.busy) ? null : pickZone(scene.zones.zones, spot, tiles);
    return { alert: pickAlert(scene.zones.alerts, spot, tiles), zone: zone?.name === scene.zones.except ? null : zone };
  }

  function toggle() {
    zones.show(!zones.shown);
    update();
  }

  /** Goes from a zone back to the list. */
  async function leave() {
    if (editor.busy || (editor.dirty && !(await agrees("This zone has changes that are not saved.", "Discard them")))) return;
    zones.turnTo("zones");
    editor.begin(editor.form.place);
  }

  /** Undoes one step of the way into the panel. */
  function backOut() {
    if (!zones.editing) toggle();
    else if (editor.drawing && model.scene.zones?.chosen) editor.arm(false);
    else leave();
  }

  function update() {
    // The planner and the questions about the past use the same taps, and the same corner for their panels.
    if (holding && (stage.tool !== tool || inquiry.area || inquiry.journey.player !== null)) zones.show(false);
    if (zones.shown && !holding) {
      inquiry.close();
      disarmAreaTool();
      stage.tool = tool;
    } else if (!zones.shown && holding) {
      if (stage.tool === tool) stage.tool = ordinary;
      map.style.cursor = "";
    }
    holding = zones.shown;
    setAttribute(byId("zones-button"), "aria-pressed", zones.shown);
  }

  return { toggle, leave, backOut, update };
}
