// Puts the map together, and runs its loop: the map on every frame that differs, the controls ten times a second.

import { AccessWatch } from "./api/access-watch.js";
import { abilitiesFor } from "./logic/access.js";
import { AlertReplay } from "./model/alert-replay.js";
import { BeforeAfter } from "./model/before-after.js";
import { Forgetting } from "./model/forgetting.js";
import { Inquiry } from "./model/inquiry.js";
import { linkQuestion } from "./model/linked-question.js";
import { linkView } from "./model/linked-view.js";
import { MapModel } from "./model/map-model.js";
import { Modes } from "./model/modes.js";
import { PastedReport } from "./model/pasted-report.js";
import { playerFinder } from "./model/player-finder.js";
import { RailPlan } from "./model/rail-plan.js";
import { sceneLoop } from "./model/scene-loop.js";
import { statusOf } from "./model/status.js";
import { TagSearch } from "./model/tag-search.js";
import { Tags } from "./model/tags.js";
import { Terrain } from "./model/terrain.js";
import { Zones } from "./model/zones.js";
import { bindAccount } from "./ui/account.js";
import { bindAddressBar } from "./ui/address-bar.js";
import { bindAreaTool } from "./ui/area-tool.js";
import { bindBeforeAfter } from "./ui/before-after.js";
import { bindChangesPanel } from "./ui/changes-panel.js";
import { bindComparisonBar } from "./ui/comparison-bar.js";
import { bindDownloads } from "./ui/downloads.js";
import { bindHeader } from "./ui/header.js";
import { bindHeatLegend } from "./ui/heat-legend.js";
import { bindInspector } from "./ui/inspector.js";
import { bindInvitation } from "./ui/invitation.js";
import { bindJourneyPanel } from "./ui/journey-panel.js";
import { bindStage } from "./ui/map-stage.js";
import { bindNotices } from "./ui/notices.js";
import { bindPeriodFields } from "./ui/period-fields.js";
import { bindPlayerList } from "./ui/player-list.js";
import { watchPressing } from "./ui/pressing.js";
import { bindProbe } from "./ui/probe.js";
import { bindRailPanel } from "./ui/rail-panel.js";
import { bindRailTool } from "./ui/rail-tool.js";
import { bindRecorder } from "./ui/recorder.js";
import { bindReportPanel } from "./ui/report-panel.js";
import { bindSharePanel } from "./ui/share-panel.js";
import { bindShortcuts } from "./ui/shortcuts.js";
import { bindSuspectList } from "./ui/suspect-list.js";
import { bindTagSwitch } from "./ui/tag-switch.js";
import { bindTeam } from "./ui/team/dialog.js";
import { bindTerrainControls } from "./ui/terrain-controls.js";
import { bindTimeline } from "./ui/timeline.js";
import { toast } from "./ui/toast.js";
import { bindTransport } from "./ui/transport.js";
import { bindVisitsPanel } from "./ui/visits-panel.js";
import { fillWelcome } from "./ui/welcome.js";
import { bindZonePanel } from "./ui/zone-panel.js";
import { bindZoneTool } from "./ui/zone-tool.js";

/** @import { ApiClient } from "./api/client.js" */
/** @import { Access } from "./api/types.js" */

const CONTROLS_GAP_MS = 100;
const POLL_GAP_MS = 250;

/**
 * @param {ApiClient} api
 * @param {Access} access
 * @param {{signIn: () => void, signOut: () => void, accessChanged: () => void}} commands
 * @returns {() => void} Stops and hides the map for good, with its view left in the URL.
 */
export function startMap(api, access, commands) {
  const can = abilitiesFor(access);
  // The style sheet hides by this, and the canvases need their sizes before the first frame.
  document.body.dataset.can = [can.live && "live", can.history && "history", can.actions && "actions"].filter(Boolean).join(" ");

  const stopped = new AbortController();
  api.revisions.follow(api.latestRevisions, stopped.signal);
  const model = new MapModel(api, can, access.nowMs - (can.delayMs ?? 0));
  model.hidden = document.hidden;
  const forgetting = new Forgetting(model, api);
  const modes = new Modes(model, api);
  const linkedView = linkView(model);
  const loop = sceneLoop(model, linkedView);
  const inquiry = new Inquiry(model, api);
  const linkedQuestion = linkQuestion(model, inquiry, linkedView);
  const report = new PastedReport(model, inquiry, api);
  const terrain = new Terrain(model, api);
  const tags = new Tags(model, api);
  const tagSearch = new TagSearch(model, tags, api);
  const beforeAfter = new BeforeAfter(model, inquiry.visits, terrain, api);
  const railPlan = new RailPlan(model, terrain, api);
  const zones = new Zones(model, new AlertReplay(model, inquiry, linkedView, api), api);
  const watch = new AccessWatch(api, access, commands.accessChanged);
  api.onDoubt = () => watch.doubt();
  const addressBar = bindAddressBar(model, [linkedView, linkedQuestion, model.comparison, tags, railPlan, zones, zones.replay]);
  const inspector = bindInspector(model);
  const stage = bindStage(model, inspector);
  const players = bindPlayerList(model, playerFinder(model, inquiry, api, tagSearch, toast), tagSearch);
  const changesOf = () => (inquiry.changes.answer.value ?? beforeAfter.answer.value)?.changes;
  const timeline = can.history ? bindTimeline(model, api, changesOf) : null;
  const showStatus = bindNotices(model);
  const probe = bindProbe(model, terrain);
  const terrainControls = bindTerrainControls(model, terrain);
  const areaTool = bindAreaTool(model, inquiry, stage);
  const railTool = bindRailTool(railPlan, inquiry, stage, areaTool.disarm);
  const zoneTool = bindZoneTool(model, zones, inquiry, stage, areaTool.disarm);
  const comparisonBar = bindComparisonBar(model, terrain, inquiry, railPlan, stage);
  const captureFilm = bindRecorder(model, inquiry, terrain, api.revisions);
  /** @type {((localMs: number) => void)[]} Each of these brings its controls up to date with the model. */
  const updates = [
    railTool.update,
    zoneTool.update,
    bindRailPanel(railPlan, api),
    bindZonePanel(model, zones, zoneTool, players.close),
    stage.update,
    players.update,
    terrainControls.update,
    comparisonBar.update,
    bindHeader(model, addressBar.fragment),
    bindTransport(model),
    bindPeriodFields(inquiry),
    bindReportPanel(model, inquiry, report, players.close),
    bindInvitation(model, report, access.demoReport),
    bindVisitsPanel(model, inquiry, report),
    bindSuspectList(model, inquiry),
    bindSharePanel(model, inquiry, api),
    bindBeforeAfter(model, inquiry, beforeAfter),
    bindChangesPanel(model, inquiry, timeline?.widen),
    bindTagSwitch(model, tags),
    bindJourneyPanel(model, inquiry, players.close, bindTeam({ api, model, access })),
    bindHeatLegend(inquiry),
    bindDownloads(model, inquiry, api),
  ];

  fillWelcome(api, access);
  bindAccount(model, access, commands);
  bindShortcuts(model, inquiry, railPlan, {
    search: players.focusSearch,
    copyTag: () => inspector.copyTag(model.pin ?? stage.spot()),
    ask: () => inquiry.askAround(model.pin ?? stage.spot()),
    toggleTerrain: terrainControls.toggle,
    toggleTags: () => tags.show(!tags.shown),
    toggleComparison: comparisonBar.toggle,
    toggleRail: railTool.toggle,
    toggleZones: zoneTool.toggle,
    dismiss: () => {
      players.close();
      if (areaTool.isArmed()) areaTool.disarm();
      else if (railPlan.shown) railTool.backOut();
      else if (model.pin) model.setPin(null);
      else if (zones.shown) zoneTool.backOut();
      else if (model.comparison.onView) model.comparison.close();
      else if (inquiry.journey.player !== null) inquiry.journey.close();
      else if (inquiry.visits.asked) inquiry.visits.close();
      else if (inquiry.changes.asked) inquiry.changes.close();
      else model.follow(null);
    },
  });

  const isPressing = watchPressing(stopped.signal);
  let shownRevision = -1;
  let shownMs = -Infinity;
  let frameMs = 0;

  /** @param {number} localMs */
  function frame(localMs) {
    nextFrame = requestAnimationFrame(frame);
    frameMs = localMs;
    render(localMs);
  }

  /** @param {number} localMs */
  function render(localMs) {
    const revision = model.revision;
    const controlsDue = revision !== shownRevision || localMs - shownMs >= CONTROLS_GAP_MS;
    if (controlsDue) {
      loop.poll(localMs);
      linkedQuestion.poll();
      report.poll(localMs);
      inquiry.poll(localMs);
      beforeAfter.poll(localMs);
      zones.poll(localMs);
    }

    railPlan.advance(localMs);
    const moved = loop.advance(localMs);
    const changed = terrain.advance(localMs, stage.canvas.ratio) || moved;
    tags.advance(localMs);
    if (changed) {
      stage.draw();
      inspector.update();
    }
    captureFilm(localMs);
    timeline?.draw();
    if (!changed && !controlsDue) return;

    const status = statusOf(model, terrain, tags, localMs);
    probe(status.kind);
    if (!controlsDue || isPressing()) return;
    [shownRevision, shownMs] = [revision, localMs];
    for (const update of updates) update(localMs);
    timeline?.update(localMs);
    showStatus(status, localMs);
    addressBar.update(localMs);
  }

  let nextFrame = requestAnimationFrame(frame);
  // A hidden tab gets no frames, and its sockets and trails still need looking after.
  const timer = setInterval(() => {
    loop.poll(performance.now());
    // Nor may it go on holding a hidden player. It is drawn as of its last frame, so that playback does not move on.
    if (forgetting.poll(performance.now()) && performance.now() - frameMs > POLL_GAP_MS) {
      model.changed();
      render(frameMs);
    }
    modes.poll(performance.now());
    railPlan.socket.closeIfIdle(performance.now());
    watch.poll(model.cluster.presentMs);
  }, POLL_GAP_MS);
  const onVisibility = () => {
    model.hidden = document.hidden;
    model.changed();
    loop.poll(performance.now());
  };
  document.addEventListener("visibilitychange", onVisibility, { signal: stopped.signal });
  addEventListener("online", () => can.live && model.cluster.feed.retryNow());

  return () => {
    cancelAnimationFrame(nextFrame);
    clearInterval(timer);
    stopped.abort();
    addressBar.flush();
    railPlan.socket.close();
    delete document.body.dataset.can;
  };
}
