// Puts the fleet's status into words.

import { formatDuration } from "./time-format.js";
import { counted, inSentence } from "./wording.js";

/**
 * @typedef {object} InstanceStatus
 * @property {string} instanceId
 * @property {string | null} name
 * @property {"reporting" | "idle" | "stopped" | "silent" | "refused" | "unknown"} state
 * @property {boolean} ok
 * @property {number | null} lastHeardMs
 * @property {number | null} players
 * @property {number | null} clockSkewMs
 * @property {number | null} spoolAgeMs
 * @property {number | null} dropped
 * @property {number} refused
 * @property {number} rejected
 * @property {string | null} version
 */

/**
 * @typedef {object} ServiceStatus
 * @property {string} service
 * @property {"ready" | "notReady" | "lost" | "missing" | "unknown"} state
 * @property {string | null} name
 * @property {string | null} version
 * @property {number | null} startedMs
 */

/** @typedef {{subject: string, problem: string, advice: string}} Trouble */
/** @typedef {{timeMs: number, troubles: Trouble[], services: ServiceStatus[], instances: InstanceStatus[]}} FleetStatus */
/** @typedef {{title: string, badge: string, tone?: "good" | "warn" | "bad", facts: string[]}} Row */

const SERVICE_STATES = { ready: "Ready", notReady: "Not ready", lost: "Lost", missing: "Missing", unknown: "Unknown" };
const INSTANCE_STATES = {
  reporting: "Reporting",
  idle: "Idle",
  stopped: "Stopped",
  silent: "Silent",
  refused: "Refused",
  unknown: "Unknown",
};

/** @param {(string | false)[]} facts The first one begins with a word of ours, or a number. */
function line(...facts) {
  const text = facts.filter(Boolean).join(" · ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * @param {ServiceStatus} status
 * @param {number} nowMs
 * @returns {Row}
 */
export function serviceRow({ service, state, name, version, startedMs }, nowMs) {
  const started = startedMs !== null && `started ${formatDuration(nowMs - startedMs)} ago`;
  const tone = state === "ready" ? "good" : state === "unknown" ? "warn" : "bad";
  const facts = [line(version !== null && `Version ${version}`, started, name !== null && `on ${inSentence(name)}`)];
  return { title: service, badge: SERVICE_STATES[state], tone, facts };
}

/**
 * @param {InstanceStatus} status
 * @param {number} nowMs
 * @returns {Row}
 */
export function instanceRow(status, nowMs) {
  const { instanceId, name, state, ok, lastHeardMs, players, clockSkewMs, spoolAgeMs, dropped, refused, rejected, version } = status;
  const presence = line(
    lastHeardMs === null ? "Never heard" : `Heard ${formatDuration(nowMs - lastHeardMs)} ago`,
    players !== null && counted(players, "player"),
    name !== null && `id ${inSentence(instanceId)}`,
    version !== null && `sent by ${version}`,
  );
  const delivery = line(
    clockSkewMs !== null && clock(clockSkewMs),
    spoolAgeMs !== null && `spool ${formatDuration(spoolAgeMs)}`,
    dropped !== null && `${counted(dropped, "event")} dropped`,
    rejected > 0 && `${counted(rejected, "event")} rejected`,
    `${counted(refused, "request")} refused`,
  );
  const isUp = state === "reporting";
  const tone = ok ? (isUp ? "good" : undefined) : isUp || state === "stopped" ? "warn" : "bad";
  return { title: name ?? instanceId, badge: INSTANCE_STATES[state], tone, facts: [presence, delivery] };
}

/** @param {number} skewMs */
function clock(skewMs) {
  if (Math.abs(skewMs) < 1000) return "Clock right";
  return `Clock ${formatDuration(Math.abs(skewMs))} ${skewMs < 0 ? "slow" : "fast"}`;
}
