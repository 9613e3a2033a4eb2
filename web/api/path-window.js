// The paths around the playhead.

import { fetchPaths } from "./pages.js";
import { PlayheadWindow } from "./playhead-window.js";

/** @import { ApiClient } from "./client.js" */
/** @import { Session } from "./types.js" */

/** @extends {PlayheadWindow<Session>} */
export class PathWindow extends PlayheadWindow {
  /**
   * @param {Pick<ApiClient, "paths" | "revisions">} api
   * @param {() => void} onChange
   */
  constructor(api, onChange) {
    super(api.revisions, onChange, async ({ filter }, range, signal) => {
      const query = { ...filter, from: range.fromMs, to: range.toMs, tolerance: range.tolerance || undefined };
      const { sessions, more, ...coverage } = await fetchPaths(api, query, signal);
      // Sessions come in order of their start, so a cut answer is still complete up to the last start in it.
      const toMs = more ? (sessions.at(-1)?.startMs ?? -Infinity) - 1 : Infinity;
      return { items: sessions, complete: { fromMs: range.fromMs, toMs }, ...coverage };
    });
  }

  get sessions() {
    return this.items;
  }
}
