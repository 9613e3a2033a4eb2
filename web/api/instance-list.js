// The list of instances. Every map asks for it again and again, so a page that has not changed is not sent or read.

import { revalidated } from "./http.js";
import { allPages } from "./pages.js";

/** @import { Instance } from "./types.js" */

/** @typedef {{instances: Instance[], partial: boolean, next?: string, etag: string | null}} Page */

export class InstanceList {
  #get;
  /** @type {Map<string | undefined, Page>} The pages of the last answer, by their cursors. */
  #pages = new Map();

  /** @param {(cursor: string | undefined, headers: Record<string, string>) => Promise<Response>} get */
  constructor(get) {
    this.#get = get;
  }

  /**
   * @param {boolean} isRoutine Nothing is known to have changed, so an answer from a moment ago will do.
   * @returns {Promise<{instances: Instance[], partial: boolean}>}
   */
  async fetch(isRoutine) {
    const kept = new Map();
    const { pages, more, ...coverage } = await allPages(async (cursor) => {
      const page = await revalidated(isRoutine ? this.#pages.get(cursor) : undefined, (headers) => this.#get(cursor, headers));
      kept.set(cursor, page);
      return page;
    });
    this.#pages = kept;
    const instances = pages.length === 1 ? pages[0].instances : pages.flatMap((page) => page.instances);
    return { instances, ...coverage, partial: coverage.partial || more };
  }
}
