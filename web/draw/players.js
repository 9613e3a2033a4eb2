// Players: an arrow while moving and a dot at rest. In a crowd they are stamped dots, and in a throng plain squares.

import { PALETTE } from "../logic/colours.js";
import { circle, fill, OUTLINE, paintSprite, stroke } from "./canvas.js";

/** @import { Player } from "../logic/paths.js" */
/** @import { Layer } from "./canvas.js" */

const CROWD = 150;
const THRONG = 600;
const SQUARE_SIZE = 4;
const DOT_SIZE = 8;

/** @returns {Layer} */
export function playerLayer() {
  /** @type {HTMLCanvasElement[]} By colour. */
  let dots = [];
  let dotRatio = 0;

  return (canvas, view, scene) => {
    const { context, ratio } = canvas;
    const visible = scene.players.filter((player) => view.shows(player, 12));
    const drawPlayer = (/** @type {Player} */ player, /** @type {number} */ scale) => {
      const size = ratio * scale;
      context.setTransform(size, 0, 0, size, view.screenX(player.x) * ratio, view.screenY(player.y) * ratio);
      drawMarker(context, scene.colours.of(player.playerId), player.heading);
    };
    context.lineJoin = "round";

    if (visible.length <= CROWD) {
      for (const player of visible) drawPlayer(player, 1);
    } else if (visible.length > THRONG) {
      drawSquares(canvas, view, { ...scene, players: visible });
    } else {
      if (dotRatio !== ratio) dots = PALETTE.map((colour) => paintDot(colour, ratio));
      dotRatio = ratio;
      // On whole device pixels a stamp is a plain copy.
      context.resetTransform();
      for (const { playerId, x, y } of visible) {
        const left = Math.round((view.screenX(x) - DOT_SIZE / 2) * ratio);
        const top = Math.round((view.screenY(y) - DOT_SIZE / 2) * ratio);
        context.drawImage(dots[scene.colours.indexOf(playerId)], left, top);
      }
    }

    for (const player of visible) {
      if (player.playerId !== scene.following && player.playerId !== scene.highlighted) continue;
      drawPlayer(player, 1.15);
      const colour = scene.colours.of(player.playerId);
      circle(context, 0, 0, 11);
      fill(context, `${colour}26`);
      stroke(context, colour, 1.25);
    }
  };
}

/**
 * @param {CanvasRenderingContext2D} context With its origin on the player.
 * @param {string} colour
 * @param {number | null} heading
 */
function drawMarker(context, colour, heading) {
  context.beginPath();
  if (heading === null) {
    context.arc(0, 0, 4.5, 0, 2 * Math.PI);
  } else {
    context.rotate(heading);
    context.moveTo(8, 0);
    context.lineTo(-6, 6);
    context.lineTo(-3, 0);
    context.lineTo(-6, -6);
    context.closePath();
  }
  stroke(context, OUTLINE, 3);
  fill(context, colour);
}

/** @type {Layer} */
function drawSquares({ context, ratio }, view, { players, colours }) {
  /** @type {Player[][]} */
  const byColour = PALETTE.map(() => []);
  for (const player of players) byColour[colours.indexOf(player.playerId)].push(player);
  const size = Math.round(SQUARE_SIZE * ratio);
  context.resetTransform();
  byColour.forEach((wearers, colour) => {
    context.fillStyle = PALETTE[colour];
    for (const { x, y } of wearers) {
      const left = Math.round(view.screenX(x) * ratio - size / 2);
      const top = Math.round(view.screenY(y) * ratio - size / 2);
      context.fillRect(left, top, size, size);
    }
  });
}

/**
 * @param {string} colour
 * @param {number} ratio
 */
function paintDot(colour, ratio) {
  return paintSprite(DOT_SIZE, DOT_SIZE, ratio, (context) => {
    circle(context, DOT_SIZE / 2, DOT_SIZE / 2, DOT_SIZE / 2 - 0.75);
    fill(context, colour);
    stroke(context, OUTLINE, 1);
  });
}
