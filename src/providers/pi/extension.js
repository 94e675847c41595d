// Written by `panewise setup`, and removed by `panewise setup --remove`.
// It tells panewise which session this pi has and what it is doing, and gives the session its memory.

import { homedir } from "node:os";
import { join } from "node:path";

import { hook, isOwnCall, memory, registry } from "./sidecar.js";

/** @import { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent" */

const OUR_TYPE = "panewise";

/** @param {ExtensionAPI} pi */
export default function (pi) {
  if (isOwnCall) return;
  const given = process.env.PI_CODING_AGENT_DIR?.replace(/^~(?=\/)/, homedir());
  const register = registry(given || join(homedir(), ".pi", "agent"));
  let isBusy = false;
  let openDialogs = 0;
  /** The last occasion on which memory was asked for, since there may have been none to give. */
  let askedFor = "";

  /** @param {ExtensionContext} context */
  function report(context) {
    const { session_id: id, cwd, transcript_path: transcript } = payloadOf(context);
    // A subagent, or a run with --no-session, has no transcript and is no block.
    if (!transcript) return;
    const working = isBusy ? "busy" : "idle";
    const activity = openDialogs > 0 ? "dialog" : working;
    register([{ id, cwd, transcript, shown: true, activity }], isScripted(context));
  }

  pi.on("session_start", (_, context) => {
    report(context);
    tell("SessionStart", context);
  });
  pi.on("model_select", (_, context) => tell("Notification", context));
  pi.on("session_shutdown", (event, context) => {
    if (event.reason === "reload") return;
    register([]);
    tell("SessionEnd", context);
  });
  pi.on("agent_start", (_, context) => {
    isBusy = true;
    report(context);
  });
  pi.on("agent_settled", (_, context) => {
    isBusy = false;
    report(context);
  });
  pi.on("ui_prompt_start", (_, context) => {
    openDialogs += 1;
    report(context);
  });
  pi.on("ui_prompt_end", (_, context) => {
    openDialogs = Math.max(0, openDialogs - 1);
    report(context);
  });
  // Nothing else in the transcript tells a script's turn from a person's.
  pi.on("message_start", (event, context) => {
    if (event.message.role === "assistant" && isScripted(context)) {
      pi.appendEntry(OUR_TYPE, { headless: true });
    }
  });

  pi.on("before_agent_start", async (_, context) => {
    const payload = payloadOf(context);
    // Memory stays in the conversation, over a resume too, until the next compaction.
    const last = context.sessionManager.getBranch().findLast((entry) => {
      const isOurs = entry.type === "custom_message" && entry.customType === OUR_TYPE;
      return isOurs || entry.type === "compaction";
    });
    const occasion = `${payload.session_id} ${last?.id}`;
    if (!payload.transcript_path || last?.type === "custom_message" || occasion === askedFor) {
      return undefined;
    }
    const content = await memory(payload, last ? "compact" : "startup");
    askedFor = content ? "" : occasion;
    return content ? { message: { customType: OUR_TYPE, content, display: false } } : undefined;
  });
}

/** @param {ExtensionContext} context */
function isScripted(context) {
  return context.mode === "print" || context.mode === "json";
}

/** @param {ExtensionContext} context */
function payloadOf(context) {
  return {
    session_id: context.sessionManager.getSessionId(),
    transcript_path: context.sessionManager.getSessionFile(),
    cwd: context.cwd,
    context_limit: context.model?.contextWindow,
  };
}

/**
 * pi does not wait for this.
 * @param {string} event
 * @param {ExtensionContext} context
 */
function tell(event, context) {
  const payload = payloadOf(context);
  if (payload.transcript_path) void hook(["event"], { ...payload, hook_event_name: event });
}
