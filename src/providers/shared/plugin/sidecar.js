// Written by `panewise setup`, and removed by `panewise setup --remove`.
// It is how a plugin reaches panewise. Nothing here throws, and nothing needs panewise to be there.

import { spawn } from "node:child_process";
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const INSTALLED = { program: "panewise", provider: "", env: {} };
/** A hook gives up by itself within a second. This is for a program that never gets that far. */
const DELIVERY_DEADLINE_MS = 1500;

/**
 * @typedef {"idle" | "busy" | "retrying" | "permission" | "question" | "dialog"} Activity
 * @typedef {object} Session
 * @property {string} id
 * @property {string | undefined} cwd
 * @property {string | undefined} [transcript]
 * @property {boolean} shown It is the one on the screen.
 * @property {Activity} activity
 * @property {string | undefined} [wait] Tells one wait from the next.
 */

/** One of panewise's own model calls must get no memory and leave no trace. */
export const isOwnCall = process.env.PANEWISE_TASK !== undefined;

/**
 * Runs a hook command, and gives what it printed: nothing, if it is missing or was stopped.
 * @param {string[]} words
 * @param {object} payload
 * @param {AbortSignal} [signal]
 * @returns {Promise<string>}
 */
export function hook(words, payload, signal) {
  return new Promise((resolve) => {
    try {
      const child = spawn(INSTALLED.program, ["hook", ...words, "--provider", INSTALLED.provider], {
        env: { ...process.env, ...INSTALLED.env },
        stdio: ["pipe", "pipe", "ignore"],
        signal,
      });
      let printed = "";
      child.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
      child.on("error", () => resolve("")).on("close", () => resolve(printed.trim()));
      child.stdin.on("error", () => {}).end(JSON.stringify(payload));
    } catch {
      resolve("");
    }
  });
}

/**
 * The memory that a session is given.
 * @param {object} payload
 * @param {"startup" | "compact"} source
 */
export function memory(payload, source) {
  const start = { ...payload, hook_event_name: "SessionStart", source };
  return hook(["session-start", "--part", "1"], start, AbortSignal.timeout(DELIVERY_DEADLINE_MS));
}

/**
 * Gives a function that says, in `ROOT/panewise/PID.json`, which sessions this process has now.
 * @param {string} root
 */
export function registry(root) {
  const folder = join(root, "panewise");
  const file = join(folder, `${process.pid}.json`);
  /** @type {Map<string, { state: string, since: number, began: number | undefined }>} */
  let known = new Map();
  let written = "";

  /** @param {Session[]} sessions */
  return (sessions, headless = false) => {
    const now = Date.now();
    const before = known;
    known = new Map();
    const entries = sessions.map((session) => {
      const state = `${session.activity} ${session.wait}`;
      const earlier = before.get(session.id);
      const since = earlier?.state === state ? earlier.since : now;
      // One that is first seen in a turn began at some time before, and must not look resumed.
      const beginsNow = session.activity === "idle" ? now : undefined;
      const began = earlier ? earlier.began : beginsNow;
      known.set(session.id, { state, since, began });
      return { ...session, since, began };
    });
    const content = JSON.stringify({ headless, sessions: entries });
    if (content === written) return;
    try {
      if (entries.length === 0) {
        rmSync(file, { force: true });
      } else {
        mkdirSync(folder, { recursive: true, mode: 0o700 });
        writeFileSync(`${file}.new`, content);
        renameSync(`${file}.new`, file);
      }
      if (written === "") removeEntriesOfDead(folder);
    } catch {
      // panewise then goes by the transcript alone.
    }
    written = content;
  };
}

/** @param {string} folder */
function removeEntriesOfDead(folder) {
  for (const name of readdirSync(folder)) {
    try {
      process.kill(Number.parseInt(name, 10), 0);
    } catch {
      rmSync(join(folder, name), { force: true });
    }
  }
}
