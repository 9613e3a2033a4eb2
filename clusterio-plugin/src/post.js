// One request to Spoor, and what its answer means for the batch.

import { createRequire } from "node:module";
import { promisify } from "node:util";
import zlib from "node:zlib";

import { spoorUrl } from "./target.js";

const gzip = promisify(zlib.gzip);

const { name, version } = createRequire(import.meta.url)("../package.json");

const TIMEOUT_MS = 30_000;
/** Spoor lists at most 10,000 rejections. Anything longer than this is some other server's. */
const ANSWER_BYTES = 4 * 1024 * 1024;

/**
 * @typedef {{ next: "moveOn", rejected: number, reason: string, generation?: string }
 *   | { next: "split" | "retry", reason: string, afterMs?: number }} Outcome
 */

/**
 * Never throws, and never puts the token in a reason.
 *
 * @param {import("./target.js").Target} target
 * @param {{ producer: string, sequence: number }} batch
 * @param {Buffer} body Events of one instance.
 * @param {{ asksGeneration?: boolean, instanceId?: string, spoolAgeMs?: number }} [more] The last two are for Spoor's
 *   status, which learns nothing from the body of a request that is refused.
 * @returns {Promise<Outcome>}
 */
export async function post({ url, token }, { producer, sequence }, body, { asksGeneration, instanceId, spoolAgeMs } = {}) {
  if (!url) return { next: "retry", reason: "no spoor.url is known for this instance yet" };
  const endpoint = spoorUrl(url);
  if (!endpoint) return { next: "retry", reason: "spoor.url must be an http or https URL without a user or password" };
  if (token && !/^[!-~]+$/.test(token)) return { next: "retry", reason: "spoor.token has an invalid character" };
  endpoint.pathname += "v1/events";
  try {
    const compressed = await gzip(body);
    const response = await fetch(endpoint, {
      method: "POST",
      headers: {
        "Content-Type": "application/x-ndjson",
        "Content-Encoding": "gzip",
        "Spoor-Producer": producer,
        "Spoor-Sequence": String(sequence),
        "Spoor-Clock": String(Date.now()),
        "User-Agent": `${name}/${version}`,
        ...(instanceId !== undefined && { "Spoor-Instance": instanceId }),
        ...(spoolAgeMs !== undefined && { "Spoor-Spool-Age": String(spoolAgeMs) }),
        ...(asksGeneration && { "Spoor-Generations": "true" }),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      body: compressed,
      // Following a redirect can turn the POST into a GET.
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const outcome = judge(response, await readAnswer(response));
    return token ? { ...outcome, reason: outcome.reason.replaceAll(token, "[token]") } : outcome;
  } catch (error) {
    const { cause, message } = /** @type {Error & { cause?: NodeJS.ErrnoException }} */ (error);
    return { next: "retry", reason: `no answer from ${endpoint.origin}: ${cause?.code ?? cause?.message ?? message}` };
  }
}

/**
 * @param {Response} response
 * @returns {Promise<any>} The JSON in it, if any.
 */
async function readAnswer(response) {
  const chunks = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    if ((bytes += chunk.length) > ANSWER_BYTES) return undefined;
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    return undefined;
  }
}

/**
 * @param {Response} response
 * @param {any} answer
 * @returns {Outcome}
 */
function judge({ status, headers }, answer) {
  if (status === 200 || status === 422) {
    // A proxy's page or a wrong URL can give these too, while nothing was stored.
    if (!Number.isInteger(answer?.accepted) || !Array.isArray(answer.rejected)) {
      return { next: "retry", reason: `status ${status}, but the answer is not Spoor's. Check spoor.url` };
    }
    const rejected = answer.rejected.length + (answer.moreRejected ?? 0);
    const generation = Object.values(answer.generations ?? {}).find((text) => typeof text === "string");
    return { next: "moveOn", rejected, reason: String(answer.rejected[0]?.reason ?? ""), generation };
  }
  const detail = typeof answer?.detail === "string" ? `: ${answer.detail}` : "";
  const hint = status === 401 || status === 403 ? " (check spoor.token)" : "";
  const reason = `status ${status}${hint}${detail}`;
  if (status === 413) return { next: "split", reason };
  return { next: "retry", reason, afterMs: Number(headers.get("Retry-After")) * 1000 || 0 };
}
