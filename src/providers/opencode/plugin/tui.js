// Written by `panewise setup`, and removed by `panewise setup --remove`.
// The plugin in OpenCode 2's terminal.

import { choicesOf, reasonOf, watch } from "./watch.js";

/** @import { Form, Permission, Sessions, TerminalContext } from "./version2-api.d.ts" */
/** @import { Wait } from "./watch.js" */

export default {
  id: "panewise",
  /** @param {TerminalContext} context */
  setup({ data: { session }, ui }) {
    return watch({
      shown() {
        const { type, sessionID } = ui.router.current();
        return type === "session" && sessionID ? session.root(sessionID) : undefined;
      },
      isInTab: (id) => ui.tabs.list().some((tab) => tab.sessionID === id),
      stateOf(id) {
        const info = session.get(id);
        if (!info) return undefined;
        const family = [id, ...session.family(id)];
        const [permission] = family.flatMap((member) => session.permission.list(member) ?? []);
        const [form] = family.flatMap((member) => session.form.list(member) ?? []);
        const wait = permission ? ofPermission(session, permission) : form && ofForm(session, form);
        const status = session.status(id) === "idle" ? "idle" : "busy";
        return { cwd: info.location?.directory, status, wait };
      },
    });
  },
};

/** @param {Sessions} session @param {Permission} asked @returns {Wait} */
function ofPermission(session, { id, sessionID, action, resources, source }) {
  const message = source && session.message.get(sessionID, source.messageID);
  const call = message?.content?.find((part) => part.id === source?.id)?.state?.input;
  // The resources of a command are only its pieces.
  const isOfCall = call && (action === "shell" || action === "edit");
  return {
    id,
    kind: "permission",
    tool: action,
    input: isOfCall ? call : { resources, call },
    answer(decision) {
      const reply = decision === "allow" ? "once" : "reject";
      return session.permission.reply({ sessionID, requestID: id, decision: reply, message: reasonOf(decision) });
    },
  };
}

/** @param {Sessions} session @param {Form} form @returns {Wait} */
function ofForm(session, { id, sessionID, metadata, fields }) {
  const questions = fields.map(({ description, options, type }) => {
    return { question: description, options, multiple: type === "multiselect" };
  });
  return {
    id,
    kind: metadata?.kind === "question" ? "question" : "dialog",
    tool: "question",
    input: { questions },
    answer(decision) {
      const choices = choicesOf(decision);
      if (!choices) return session.form.cancel({ sessionID, formID: id });
      const answer = Object.fromEntries(
        fields.map(({ key, type }, at) => [key, type === "multiselect" ? choices[at] : choices[at]?.[0]]),
      );
      return session.form.reply({ sessionID, formID: id, answer });
    },
  };
}
