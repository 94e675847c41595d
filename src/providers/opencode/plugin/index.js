// Written by `panewise setup`, and removed by `panewise setup --remove`.
// The plugin in OpenCode 2's server. It adds a session's memory to each of its requests.

import { isOwnCall, memory } from "./sidecar.js";

/** @import { ServerContext } from "./version2-api.d.ts" */

/** The server outlives its terminals, so it forgets the sessions that were used longest ago. */
const REMEMBERED_SESSIONS = 100;

export default {
  id: "panewise",
  /** @param {ServerContext} context */
  async setup(context) {
    if (isOwnCall) return undefined;
    /** @type {Map<string, Promise<string>>} A text that changed would spoil the model's cache. */
    const texts = new Map();
    /** @type {Set<string>} */
    const compacted = new Set();

    /** @param {string} id */
    async function memoryOf(id) {
      const session = await context.session.get({ sessionID: id });
      if (session.parentID) return "";
      const payload = { session_id: id, cwd: session.location.directory };
      return memory(payload, compacted.delete(id) ? "compact" : "startup");
    }

    await context.session.hook("context", async ({ sessionID, system }) => {
      const pending = texts.get(sessionID) ?? memoryOf(sessionID).catch(() => "");
      texts.delete(sessionID);
      texts.set(sessionID, pending);
      const [oldest] = texts.keys();
      if (oldest && texts.size > REMEMBERED_SESSIONS) texts.delete(oldest);
      const text = await pending;
      if (text) system.push({ type: "text", text });
    });

    const stop = new AbortController();
    async function followCompactions() {
      for await (const { type, data } of context.event.subscribe({ signal: stop.signal })) {
        if (type === "session.compaction.ended" && texts.delete(data.sessionID)) {
          compacted.add(data.sessionID);
        }
      }
    }
    followCompactions().catch(() => {});
    return () => stop.abort();
  },
};
