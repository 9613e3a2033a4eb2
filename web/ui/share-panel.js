// Makes an evidence link from the answer to "who was here", and lists and revokes the viewer's links.

import { listShares, makeShare, revokeShare } from "../api/shares.js";
import { watchChanges } from "../logic/changes.js";
import { formatGps } from "../logic/gps.js";
import { counted, inSentence, messageOf } from "../logic/wording.js";
import { formatSpan } from "./answer-rows.js";
import { copyText } from "./clipboard.js";
import { byId, find, make, setAttribute, setOutcome, setText, show } from "./dom.js";

/** @import { ApiClient } from "../api/client.js" */
/** @import { MadeShare, Share } from "../api/shares.js" */
/** @import { Inquiry } from "../model/inquiry.js" */
/** @import { MapModel } from "../model/map-model.js" */

/**
 * @param {MapModel} model
 * @param {Inquiry} inquiry
 * @param {ApiClient} api
 */
export function bindSharePanel(model, inquiry, api) {
  const [field, fold] = [find("evidence-link", HTMLInputElement), find("evidence-fold", HTMLDetailsElement)];
  const [button, status] = [byId("evidence-make"), byId("evidence-status")];
  const changed = watchChanges();
  /** @type {MadeShare | null} The link that was made from the answer on view. */
  let made = null;

  const copy = () => copyText(field.value, "Copied the evidence link.");
  field.addEventListener("focus", () => field.select());
  byId("evidence-copy").addEventListener("click", copy);
  byId("evidence-revoke").addEventListener("click", () => made && revoke(made));
  fold.addEventListener("toggle", () => attempt(showLinks));
  button.addEventListener("click", async () => {
    const { asked } = inquiry.visits;
    if (!asked || button.ariaDisabled === "true") return;
    const { place, ...circle } = asked.area;
    setAttribute(button, "aria-disabled", true);
    await attempt(async () => {
      const share = await makeShare(api, { ...place, ...circle, fromMs: Math.floor(asked.span.from), toMs: Math.ceil(asked.span.to) });
      if (asked === inquiry.visits.asked) {
        showMade(share, describe(share));
        await copy();
      }
      await showLinks();
    });
    setAttribute(button, "aria-disabled", false);
  });

  /** @param {() => Promise<void>} work */
  function attempt(work) {
    return work().catch((error) => setOutcome(status, messageOf(error), ""));
  }

  /** @param {Share} share */
  function revoke({ tokenId }) {
    return attempt(async () => {
      await revokeShare(api, tokenId);
      if (!made || made.tokenId === tokenId) showMade(null, "The link has been revoked.");
      await showLinks();
    });
  }

  /** @param {MadeShare} share */
  function describe({ players, actions, actionsLeftOut, expiresMs }) {
    const shown = `${counted(players, "player")} and ${counted(actions, "action")}`;
    const lacking = ` It lacks ${counted(actionsLeftOut, "action")} centred outside the circle. A larger radius would show more.`;
    const sentence = `Anyone with this link sees ${shown} here, without hidden players or cameras, until ${model.format.full(expiresMs)}.`;
    return actionsLeftOut > 0 ? sentence + lacking : sentence;
  }

  /** @type {(share: (MadeShare & {link: string}) | null, text: string) => void} */
  function showMade(share, text) {
    made = share;
    field.value = share?.link ?? "";
    show(byId("evidence-made"), share !== null);
    show(button, share === null);
    setOutcome(status, null, text);
  }

  async function showLinks() {
    if (!fold.open) return;
    const rows = (await listShares(api)).map(rowOf);
    byId("evidence-links").replaceChildren(...rows);
    setText(byId("evidence-none"), rows.length > 0 ? "" : "No link is in use.");
  }

  /** @param {Share} share */
  function rowOf(share) {
    const { format } = model;
    const where = `${formatGps({ ...share, surface: inSentence(share.surface) })} on ${inSentence(model.nameOf(share.instanceId))}`;
    const when = `${formatSpan(format, share.fromMs, share.toMs)} · expires ${format.short(share.expiresMs)}`;
    const revoking = make("button", "button", "Revoke");
    revoking.addEventListener("click", () => revoke(share));
    return make("li", "", make("span", "", where, make("br", ""), make("span", "quiet", when)), revoking);
  }

  return () => {
    if (changed(inquiry.visits.asked)) showMade(null, "");
  };
}
