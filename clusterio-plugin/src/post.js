// One request to Spoor, and what its answer means for each batch in it.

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
 * @typedef {import("./target.js").Target} Target
 */

/**
 * A batch on its way. The last two fields are for Spoor's status, which learns nothing from a body that it refuses.
 * @typedef {object} Post
 * @property {{ producer: string, sequence: number }} batch
 * @property {Buffer} body Events of one instance.
 * @property {boolean} [asksGeneration]
 * @property {string} instanceId
 * @property {number} [spoolAgeMs]
 */

/**
 * Never throws, and never puts the token in a reason.
 *
 * @param {Target} target
 * @param {Post} post
 * @returns {Promise<Outcome>}
 */
export async function post(target, { batch, body, asksGeneration, instanceId, spoolAgeMs }) {
  const reply = await request(target, "", body, {
    "Spoor-Producer": batch.producer,
    "Spoor-Sequence": String(batch.sequence),
    "Spoor-Instance": instanceId,
    ...(spoolAgeMs !== undefined && { "Spoor-Spool-Age": String(spoolAgeMs) }),
    ...(asksGeneration && { "Spoor-Generations": "true" }),
  });
  if (typeof reply === "string") return { next: "retry", reason: reply };
  return withoutToken(judge(reply.status, reply.answer, reply.afterMs), target);
}

/**
 * Sends the posts of several instances in one request. Never throws.
 *
 * @param {Target} target
 * @param {Post[]} posts
 * @returns {Promise<{ outcomes: Outcome[], nextMs: number } | undefined>} Nothing, unless Spoor answered each post.
 */
export async function postJointly(target, posts) {
  const parts = posts.flatMap(({ batch: { producer, sequence }, body, asksGeneration, instanceId, spoolAgeMs }) => {
    const head = { bytes: body.length, producer, sequence, instance: instanceId, spoolAgeMs };
    return [Buffer.from(`${JSON.stringify({ ...head, generations: asksGeneration || undefined })}\n`), body];
  });
  // A proxy may drop the query. Spoor refuses a plain post with a sequence and no producer, where it would otherwise
  // store these events without their numbers, and then again as each post is repeated.
  const headers = { "Spoor-Instance": posts[0].instanceId, "Spoor-Sequence": "0" };
  const reply = await request(target, "?joint=true", Buffer.concat(parts), headers);
  if (typeof reply === "string" || reply.status !== 200) return undefined;
  /** @type {{ posts?: any[], nextMs: number }} */
  const { posts: answers, nextMs } = reply.answer ?? {};
  if (!Array.isArray(answers) || answers.length !== posts.length || !Number.isSafeInteger(nextMs)) return undefined;
  return { outcomes: answers.map((one) => withoutToken(judge(one?.status, one?.answer ?? one), target)), nextMs };
}

/**
 * @param {Target} target
 * @param {string} search
 * @param {Buffer} body
 * @param {Record<string, string>} headers
 * @returns {Promise<{ status: number, answer: any, afterMs: number } | string>} Or why there is no answer.
 */
async function request({ url, token }, search, body, headers) {
  if (!url) return "no spoor.url is known for this instance yet";
  const endpoint = spoorUrl(url);
  if (!endpoint) return "spoor.url must be an http or https URL without a user or password";
  if (token && !/^[!-~]+$/.test(token)) return "spoor.token has an invalid character";
  endpoint.pathname += "v1/events";
  if (search) endpoint.search = search;
  try {
    const compressed = await gzip(body);
    const response = await fetch(endpoint, {
      method: "POST",
      headers: {
        "Content-Type": "application/x-ndjson",
        "Content-Encoding": "gzip",
        "Spoor-Clock": String(Date.now()),
        "User-Agent": `${name}/${version}`,
        ...headers,
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      body: compressed,
      // Following a redirect can turn the POST into a GET.
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const afterMs = Number(response.headers.get("Retry-After")) * 1000 || 0;
    return { status: response.status, answer: await readAnswer(response), afterMs };
  } catch (error) {
    const { cause, message } = /** @type {Error & { cause?: NodeJS.ErrnoException }} */ (error);
    return `no answer from ${endpoint.origin}: ${cause?.code ?? cause?.message ?? message}`;
  }
}

/**
 * @param {Outcome} outcome
 * @param {Target} target
 */
function withoutToken(outcome, { token }) {
  return token ? { ...outcome, reason: outcome.reason.replaceAll(token, "[token]") } : outcome;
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
 * @param {number} status
 * @param {any} answer
 * @param {number} [afterMs]
 * @returns {Outcome}
 */
function judge(status, answer, afterMs) {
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
  return { next: "retry", reason, afterMs };
}
