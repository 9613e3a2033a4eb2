// Puts the page together, and runs its loop: the map on every frame that differs, the controls ten times a second.

import { ApiClient } from "./api/client.js";
import { MapModel } from "./model/map-model.js";
import { statusOf } from "./model/status.js";
import { AddressBar } from "./ui/address-bar.js";
import { Header } from "./ui/header.js";
import { Inspector } from "./ui/inspector.js";
import { MapStage } from "./ui/map-stage.js";
import { Notices } from "./ui/notices.js";
import { PlayerList } from "./ui/player-list.js";
import { Probe } from "./ui/probe.js";
import { bindShortcuts } from "./ui/shortcuts.js";
import { Timeline } from "./ui/timeline.js";
import { Transport } from "./ui/transport.js";

const CONTROLS_GAP_MS = 100;
const POLL_GAP_MS = 250;

const api = new ApiClient(document.baseURI);
const model = new MapModel(api);
const addressBar = new AddressBar(model);
const inspector = new Inspector(model);
const stage = new MapStage(model, inspector);
const header = new Header(model);
const players = new PlayerList(model);
const transport = new Transport(model);
const timeline = new Timeline(model, api);
const notices = new Notices(model, api);
const probe = new Probe(model);

bindShortcuts(model, {
  search: () => players.focusSearch(),
  copyTag: () => inspector.copyTag(model.pin ?? stage.spot),
  dismiss: () => {
    players.open(false);
    if (model.pin) model.mark(null);
    else model.follow(null);
  },
});

let shownRevision = -1;
let shownMs = -Infinity;

/** @param {number} localMs */
function frame(localMs) {
  requestAnimationFrame(frame);
  const revision = model.revision;
  const controlsDue = revision !== shownRevision || localMs - shownMs >= CONTROLS_GAP_MS;
  if (controlsDue) model.poll(localMs);

  const changed = model.advance(localMs);
  if (changed) {
    stage.draw();
    inspector.update();
  }
  timeline.draw();
  if (!changed && !controlsDue) return;

  const status = statusOf(model, localMs);
  probe.record(status);
  if (!controlsDue) return;
  [shownRevision, shownMs] = [revision, localMs];
  stage.update();
  header.update();
  players.update();
  transport.update();
  timeline.update(localMs);
  notices.update(status, localMs);
  addressBar.update(localMs);
}

requestAnimationFrame(frame);
// A hidden tab gets no frames, and its socket and trails still need looking after.
setInterval(() => model.poll(performance.now()), POLL_GAP_MS);
addEventListener("online", () => model.cluster.feed.retryNow());
