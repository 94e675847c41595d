// Written by `panewise setup`, and removed by `panewise setup --remove`.
// The plugin in OpenCode 1's terminal.

import { choicesOf, reasonOf, watch } from "./watch.js";

/** @import { Api, Permission, Question } from "./version1-api.d.ts" */
/** @import { Wait } from "./watch.js" */

export default {
  id: "panewise-1",
  /** @param {Api} api */
  async tui(api) {
    const { session } = api.state;
    /** @type {Set<string>} The sessions that have asked for something, subagents' too. */
    const askers = new Set();
    api.event.on("permission.asked", (event) => askers.add(event.properties.sessionID));
    api.event.on("question.asked", (event) => askers.add(event.properties.sessionID));
    /** @type {Set<string>} The sessions that were shown since the memory was last asked for. */
    const earlier = new Set();

    /** @param {string} id @returns {string} */
    const rootOf = (id) => {
      const parent = session.get(id)?.parentID;
      return parent ? rootOf(parent) : id;
    };
    /** @param {string} id */
    const statusOf = (id) => session.status(id)?.type ?? "idle";

    // Memory comes in the MCP server's instructions, so a new session needs a new connection.
    function refreshMemory() {
      if (earlier.size === 0 || [...earlier].some((id) => statusOf(id) !== "idle")) return;
      earlier.clear();
      if (api.state.mcp().some(({ name, status }) => name === "panewise" && status === "connected")) {
        api.client.mcp.connect({ name: "panewise" }).catch(() => {});
      }
    }

    const stop = watch({
      shown() {
        const { name, params } = api.route.current;
        if (name === "home") refreshMemory();
        if (name !== "session" || !params?.sessionID) return undefined;
        earlier.add(params.sessionID);
        return rootOf(params.sessionID);
      },
      isInTab: () => false,
      stateOf(id) {
        const info = session.get(id);
        if (!info) return undefined;
        const family = [id, ...askers].filter((member) => rootOf(member) === id);
        const [permission] = family.flatMap((member) => session.permission(member));
        const [question] = family.flatMap((member) => session.question(member));
        const wait = permission ? ofPermission(api, permission) : question && ofQuestion(api, question);
        const status = statusOf(id);
        return { cwd: info.directory, status: status === "retry" ? "retrying" : status, wait };
      },
    });
    api.lifecycle.onDispose(stop);
  },
};

/** @param {Api} api @param {Permission} asked @returns {Wait} */
function ofPermission(api, { id, permission, patterns, metadata }) {
  /** @type {object} */
  let input = { patterns, details: metadata };
  if (permission === "bash") input = { command: metadata.command ?? patterns.join("\n") };
  if (permission === "edit") input = { file_path: metadata.filepath, diff: metadata.diff };
  return {
    id,
    kind: "permission",
    tool: permission,
    input,
    answer(decision) {
      const reply = decision === "allow" ? "once" : "reject";
      return api.client.permission.reply({ requestID: id, reply, message: reasonOf(decision) });
    },
  };
}

/** @param {Api} api @param {Question} asked @returns {Wait} */
function ofQuestion(api, { id, questions }) {
  return {
    id,
    kind: "question",
    tool: "question",
    input: { questions },
    answer(decision) {
      const answers = choicesOf(decision);
      const { question } = api.client;
      return answers ? question.reply({ requestID: id, answers }) : question.reject({ requestID: id });
    },
  };
}
