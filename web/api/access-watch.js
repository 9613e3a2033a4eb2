// Notices when the access that the page started with has ended or changed. It has no timers; call `poll`.

import { ApiError } from "./http.js";

/** @import { ApiClient } from "./client.js" */
/** @import { Access } from "./types.js" */

const GAP_MS = 2000;
/** A paused map may send nothing else, and a laptop's steady clock stops while it sleeps. */
const ROUTINE_MS = 60_000;

/** @param {Access} access */
const allowed = ({ scopes, publicScopes, actions, delayMs, cameras, instances }) =>
  JSON.stringify([scopes.toSorted(), publicScopes, actions, delayMs, cameras, instances]);

export class AccessWatch {
  #api;
  #access;
  #onChange;
  #doubted = false;
  #busy = false;
  #askedMs = -Infinity;
  #routineMs;

  /**
   * @param {Pick<ApiClient, "access">} api
   * @param {Access} access
   * @param {() => void} onChange Called once.
   */
  constructor(api, access, onChange) {
    this.#api = api;
    this.#access = access;
    this.#onChange = onChange;
    this.#routineMs = access.nowMs + ROUTINE_MS;
  }

  /** Has the next poll ask. A browser does not tell a page why its socket was refused, so only asking can. */
  doubt() {
    this.#doubted = true;
  }

  /** @param {number} nowMs The server's time. */
  async poll(nowMs) {
    const { expiresMs, signIn } = this.#access;
    const due = this.#doubted || (signIn && nowMs >= Math.min(this.#routineMs, expiresMs ?? Infinity));
    if (!due || this.#busy || Math.abs(nowMs - this.#askedMs) < GAP_MS) return;
    this.#busy = true;
    this.#doubted = false;
    this.#askedMs = nowMs;
    this.#routineMs = nowMs + ROUTINE_MS;
    const changed = await this.#api.access().then(
      (latest) => allowed(latest) !== allowed(this.#access),
      // A server that is away has signed nobody out.
      (error) => error instanceof ApiError && error.status === 401,
    );
    if (changed) this.#onChange();
    else this.#busy = false;
  }
}
