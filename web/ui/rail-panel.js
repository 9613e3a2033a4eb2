// The rail planner's panel: what to do next, the line's figures, the choices, and the blueprint.

import { Held } from "../api/held.js";
import { awaitsLeg, blankDraft, isOffering, replanned, rotated, snappedEnds } from "../logic/rail-draft.js";
import { turnableEnd, withGeometry, withManual } from "../logic/rail-draft.js";
import { isSameLine, MAX_PIECES } from "../logic/rail-line.js";
import { adviceFor, blockedWords, refusalWords, unchartedWords } from "../logic/rail-words.js";
import { LOST, MOUSE, TOO_LONG, TOUCH, TROUBLES } from "../logic/rail-words.js";
import { counted } from "../logic/wording.js";
import { tryToCopy } from "./clipboard.js";
import { byId, find, make, setAttribute, setOutcome, setText, show } from "./dom.js";
import { toast } from "./toast.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { RailEnd } from "../api/types.js" */
/** @import { Draft } from "../logic/rail-draft.js" */
/** @import { RailLine } from "../logic/rail-line.js" */
/** @import { RailPlan } from "../model/rail-plan.js" */

/** A search shorter than this is not worth a flash of text. */
const PATIENCE_MS = 400;

/**
 * @param {RailPlan} plan
 * @param {ApiClient} api
 */
export function bindRailPanel(plan, api) {
  /** @type {Held<{line: RailLine, text: string, copied: boolean}>} */
  const blueprint = new Held(api.revisions, tellOfCopy);
  const uncharted = find("rail-uncharted", HTMLInputElement);
  const field = find("rail-blueprint", HTMLInputElement);
  const coarse = matchMedia("(pointer: coarse)");
  const controls = () => (coarse.matches ? TOUCH : MOUSE);
  /** @type {{outcome: unknown, localMs: number}} The last time that no answer was owed, or that one came. */
  let heard = { outcome: null, localMs: 0 };
  /** Copy was pressed, and waits for the line to catch up with the cursor. */
  let wantsCopy = false;
  /** @type {Record<string, (draft: Draft) => Draft>} */
  const edits = {
    "rail-left": (draft) => rotated(draft, -1),
    "rail-right": (draft) => rotated(draft, 1),
    "rail-clear": (draft) => (draft.start ? blankDraft(draft) : draft),
    "rail-replan": replanned,
    "rail-ghost": (draft) => withManual(draft, false),
    "rail-manual": (draft) => withManual(draft, true),
    "rail-uncharted": (draft) => ({ ...draft, allowUncharted: uncharted.checked }),
  };
  for (const [id, edit] of Object.entries(edits)) byId(id).addEventListener("click", () => plan.edit(edit));
  byId("rail-undo").addEventListener("click", () => plan.undo());
  byId("rail-close").addEventListener("click", () => plan.show(false));
  byId("rail-copy").addEventListener("click", () => {
    wantsCopy = true;
    copyIfWanted();
  });
  field.addEventListener("focus", () => field.select());

  /** The line, unless it is blocked, or is still that from before the end was pinned. */
  function copyable() {
    const { draft, line, check } = plan;
    const outdated = draft && draft.pinned && !draft.manual && awaitsLeg(draft);
    return line && !outdated && check.blocked.length === 0 && line.pieces.length <= MAX_PIECES ? line : null;
  }

  /** @param {boolean} slow An answer is overdue, so a refusal is of an earlier request. */
  function problem(slow) {
    const { draft, line, damage, geometries, socket, check, lost } = plan;
    if (damage) return `The railway in this link is damaged: ${damage}. Ask for the link again.`;
    const trouble = geometries.error === null ? (socket.trouble ?? (check.failed ? "unavailable" : null)) : "lost";
    if (trouble) return lost ? LOST : TROUBLES[trouble];
    if (line && line.pieces.length > MAX_PIECES) return TOO_LONG;
    if (check.blocked.length > 0) return blockedWords(check.blocked);
    if (draft?.outcome?.refusal && !slow) return refusalWords(draft.outcome.refusal, draft, controls());
    return lost ? LOST : null;
  }

  /** @param {boolean} slow */
  function showStatus(slow) {
    const { draft, news, check } = plan;
    const told = (/** @type {string} */ text) => (news ? `${news} ${text}` : text);
    const wrong = problem(slow);
    const doubt = draft && !draft.allowUncharted && check.uncharted.length > 0 ? `${unchartedWords(check.uncharted)} ` : "";
    const advice = !draft ? "Loading…" : slow ? "Searching…" : doubt + adviceFor(draft, controls());
    setOutcome(byId("rail-status"), wrong && told(wrong), told(advice));
  }

  /** @param {Draft} draft */
  function showGeometries({ geometry: chosen }) {
    const group = byId("rail-geometries");
    for (const [index, geometry] of (plan.geometries.value ?? []).entries()) {
      if (index === group.children.length) {
        const button = make("button", "button", capitalised(geometry.name));
        button.title = `Rails with ${counted(geometry.directions.length, "direction")}`;
        button.addEventListener("click", () => plan.edit((draft) => withGeometry(draft, geometry)));
        group.append(button);
      }
      setAttribute(group.children[index], "aria-pressed", geometry === chosen);
    }
  }

  function copyIfWanted() {
    const [{ draft }, line] = [plan, copyable()];
    if (!wantsCopy || (draft && !draft.pinned && !isOffering(draft) && awaitsLeg(draft))) return;
    wantsCopy = false;
    if (!line) return;
    blueprint.once("nothing", async (signal) => {
      const text = await plan.blueprintOf(line, signal);
      return { line, text, copied: await tryToCopy(text) };
    });
  }

  function tellOfCopy() {
    const { value, error } = blueprint;
    show(byId("rail-fallback"), value?.copied === false);
    if (error !== null) toast(`Nothing was copied. ${sentence(error)}`, 6000);
    if (value?.copied) toast(`Copied a blueprint of ${counted(value.line.pieces.length, "piece")}`);
    if (value?.copied !== false) return;
    field.value = value.text;
    field.focus();
  }

  /** @param {number} localMs */
  return (localMs) => {
    const { shown, draft, line, canUndo } = plan;
    show(byId("rail"), shown);
    if (plan.farewell) toast(plan.farewell, 8000);
    plan.farewell = null;
    wantsCopy &&= shown && plan.socket.trouble === null;
    if (!shown || !draft || !awaitsLeg(draft) || draft.outcome !== heard.outcome) {
      heard = { outcome: draft?.outcome, localMs };
    }
    if (!shown) return;
    showStatus(localMs - heard.localMs >= PATIENCE_MS);
    copyIfWanted();
    show(byId("rail-controls"), draft !== null);
    if (!draft) return;

    const snapped = snappedEnds(draft);
    setText(byId("rail-length"), Math.round(line?.length ?? 0).toLocaleString("en"));
    setText(byId("rail-pieces"), (line?.pieces.length ?? 0).toLocaleString("en"));
    setText(byId("rail-items"), (line?.railItems ?? 0).toLocaleString("en"));
    const from = line?.from ?? (draft.start && { ...draft.start, direction: draft.heading });
    const unplaced = `Heading ${draft.heading.toUpperCase()}`;
    setText(byId("rail-from"), from ? describe(from, line !== null && snapped.start) : unplaced);
    setText(byId("rail-to"), line ? describe(line.to, snapped.end) : "None yet");

    showGeometries(draft);
    setAttribute(byId("rail-ghost"), "aria-pressed", !draft.manual);
    setAttribute(byId("rail-manual"), "aria-pressed", draft.manual);
    uncharted.checked = draft.allowUncharted;
    for (const id of ["rail-left", "rail-right"]) setAttribute(byId(id), "aria-disabled", turnableEnd(draft) === null);
    setAttribute(byId("rail-undo"), "aria-disabled", !canUndo);
    setAttribute(byId("rail-clear"), "aria-disabled", draft.start === null);
    setAttribute(byId("rail-copy"), "aria-disabled", copyable() === null);
    show(byId("rail-replan"), plan.check.blocked.length > 0);
    if (!copyable() || !isSameLine(blueprint.value?.line, line)) show(byId("rail-fallback"), false);
  };
}

/**
 * @param {RailEnd} end
 * @param {boolean} snapped
 */
function describe({ x, y, direction }, snapped) {
  return `${snapped ? "Snapped to " : ""}${x}, ${y}, heading ${direction.toUpperCase()}`;
}

/** @param {string} text */
function sentence(text) {
  return capitalised(text).replace(/\.?$/, ".");
}

/** @param {string} text */
function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
