// How requests reach the server: addresses, the token, time limits, and failures in words that a viewer can read.

/** @typedef {Record<string, string | number | undefined>} Query */

/** @typedef {{token?: string | null, fetch?: typeof fetch, WebSocket?: typeof WebSocket}} Transport */

/** Longer than the server lets a question run, so that its own explanation arrives first. */
const TIMEOUT_MS = 40_000;
export const UNREACHABLE = "The server cannot be reached.";

/** A request that failed, with a message fit to show. */
export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status The HTTP status, or 0 when there was no answer.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export class Http {
  #base;
  #token;
  #fetch;
  #Socket;

  /**
   * @param {string} base The page's address. Routes are relative to it, so the page works under any sub-path.
   * @param {Transport} transport
   */
  constructor(base, transport) {
    this.#base = base;
    this.#token = transport.token ?? null;
    this.#fetch = transport.fetch ?? globalThis.fetch.bind(globalThis);
    this.#Socket = transport.WebSocket ?? globalThis.WebSocket;
  }

  /**
   * @param {string} route Without a leading slash.
   * @param {Query} [query]
   */
  url(route, query = {}) {
    const url = new URL(route, this.#base);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url;
  }

  /**
   * Throws an `ApiError` unless the server grants the request.
   * @param {URL} url
   * @param {{signal?: AbortSignal, timeoutMs?: number, headers?: Record<string, string>}} [options]
   */
  get(url, options) {
    return this.request("GET", url, options);
  }

  /**
   * The same with any method. A `body` goes as JSON.
   * @param {string} method
   * @param {URL} url
   * @param {{signal?: AbortSignal, timeoutMs?: number, headers?: Record<string, string>, body?: unknown}} [options]
   */
  async request(method, url, { signal, timeoutMs = TIMEOUT_MS, headers = {}, body } = {}) {
    if (body !== undefined) headers = { ...headers, "content-type": "application/json" };
    const timeout = AbortSignal.timeout(timeoutMs);
    let response;
    try {
      response = await this.#fetch(url.href, {
        method,
        body: JSON.stringify(body),
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
        headers: this.#token === null ? headers : { ...headers, authorization: `Bearer ${this.#token}` },
        // What a token fetched must not stay in the browser's cache after signing out.
        ...(this.#token === null ? {} : { cache: "no-store" }),
      });
    } catch (error) {
      if (signal?.aborted) throw error;
      throw new ApiError(timeout.aborted ? "The server took too long to answer." : UNREACHABLE, 0);
    }
    if (response.ok || response.status === 304) return response;
    const problem = await response.json().catch(() => null);
    throw new ApiError(problem?.detail ?? `The server answered ${response.status}.`, response.status);
  }

  /** Whether a reload would find the page. */
  async servesPage() {
    const request = { method: "HEAD", signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await this.#fetch(this.url(".").href, { ...request, cache: "no-store" }).catch(() => null);
    return response?.ok ?? false;
  }

  /** @param {URL} url */
  openSocket(url) {
    url.protocol = url.protocol === "https:" ? "wss:" : "ws:";
    // A browser cannot put a header on a socket, and a URL ends up in logs.
    const protocols = this.#token === null ? [] : ["spoor.v1", `spoor.bearer.${this.#token}`];
    return new this.#Socket(url.href, protocols);
  }
}

/** @param {Response} response */
export async function json(response) {
  const body = await response.json().catch(() => null);
  if (body === null) throw new ApiError("The server's answer is not JSON.", response.status);
  return body;
}

/**
 * Asks for an answer that has an `ETag`, and gives `known` back if it still holds.
 * @template {{etag: string | null}} Answer
 * @param {Answer | undefined} known
 * @param {(headers: Record<string, string>) => Promise<Response>} get
 * @returns {Promise<Answer>}
 */
export async function revalidated(known, get) {
  const response = await get(known?.etag ? { "if-none-match": known.etag } : {});
  return known && response.status === 304 ? known : { ...(await json(response)), etag: response.headers.get("etag") };
}
