// Written by `panewise setup`, and removed by `panewise setup --remove`.
// In OpenCode's terminal: tells panewise which session is shown and what it waits for, and takes answers.

import { homedir } from "node:os";
import { join } from "node:path";

import { hook, isOwnCall, registry } from "./sidecar.js";

const LOOK_INTERVAL_MS = 200;
/** A hook that ends with no answer had no sidecar to wait on. One may have started since. */
const WAIT_AGAIN_MS = 10_000;

/**
 * @typedef {"allow" | { deny: { message: string | null } } | { choose: string[][] }} Decision
 * @typedef {object} Wait
 * @property {string} id
 * @property {"permission" | "question" | "dialog"} kind
 * @property {string} tool
 * @property {object} input
 * @property {(decision: Decision) => Promise<unknown>} answer
 * @typedef {{ cwd: string | undefined, status: "idle" | "busy" | "retrying", wait: Wait | undefined }} State
 * @typedef {object} Terminal What the two versions have in common.
 * @property {() => string | undefined} shown The session on the screen, or the one whose subagent is.
 * @property {(session: string) => State | undefined} stateOf
 * @property {(session: string) => boolean} isInTab
 */

/**
 * Returns the function that stops it.
 * @param {Terminal} terminal
 */
export function watch(terminal) {
  if (isOwnCall) return () => {};
  const data = process.env.XDG_DATA_HOME || join(homedir(), ".local", "share");
  const register = registry(join(data, "opencode"));
  /** @type {Map<string, string | undefined>} The folder of each session that it has shown and still has. */
  const sessions = new Map();
  /** @type {Map<string, AbortController>} By the id of the wait. */
  const hooks = new Map();

  function look() {
    const shown = terminal.shown();
    const entries = [];
    const waits = new Map();
    for (const id of new Set(shown ? [...sessions.keys(), shown] : sessions.keys())) {
      const state = terminal.stateOf(id);
      const isLeft = id !== shown && state?.status === "idle" && !terminal.isInTab(id);
      if (!state || isLeft) {
        if (sessions.delete(id)) tell("SessionEnd", id, state?.cwd);
        continue;
      }
      const { cwd, status, wait } = state;
      if (!sessions.has(id)) tell("SessionStart", id, cwd);
      sessions.set(id, cwd);
      entries.push({ id, cwd, shown: id === shown, activity: wait?.kind ?? status, wait: wait?.id });
      if (wait && wait.kind !== "dialog") waits.set(wait.id, { id, cwd, wait });
    }
    register(entries);
    for (const [id, running] of hooks) {
      if (waits.has(id)) continue;
      running.abort();
      hooks.delete(id);
    }
    for (const { id, cwd, wait } of waits.values()) {
      if (!hooks.has(wait.id)) awaitAnswer(id, cwd, wait).catch(() => {});
    }
  }

  /**
   * @param {string} session
   * @param {string | undefined} cwd
   * @param {Wait} wait
   */
  async function awaitAnswer(session, cwd, wait) {
    const running = new AbortController();
    hooks.set(wait.id, running);
    const asked = { hook_event_name: "PermissionRequest", tool_name: wait.tool, tool_input: wait.input };
    const printed = await hook(["event", "--wait"], { session_id: session, cwd, ...asked }, running.signal);
    if (running.signal.aborted) return;
    setTimeout(() => hooks.delete(wait.id), WAIT_AGAIN_MS).unref();
    if (printed) await wait.answer(JSON.parse(printed));
  }

  const timer = setInterval(() => {
    try {
      look();
    } catch {
      // A version that has changed its plugins' interface must still work for its user.
    }
  }, LOOK_INTERVAL_MS).unref();
  return () => {
    clearInterval(timer);
    register([]);
    for (const running of hooks.values()) running.abort();
    for (const [id, cwd] of sessions) tell("SessionEnd", id, cwd);
  };
}

/**
 * @param {string} event
 * @param {string} session
 * @param {string | undefined} cwd
 */
function tell(event, session, cwd) {
  void hook(["event"], { session_id: session, cwd, hook_event_name: event });
}

/**
 * The words of a denial, if it has any.
 * @param {Decision} decision
 */
export function reasonOf(decision) {
  return (typeof decision === "object" && "deny" in decision && decision.deny.message) || undefined;
}

/** @param {Decision} decision */
export function choicesOf(decision) {
  return typeof decision === "object" && "choose" in decision ? decision.choose : undefined;
}
