//! The shapes of the records in Gemini CLI's session files and in its stream.

use crate::transcript::json::fields;

fields! {
    /// One line: a session file's header, message or edit, or an event of the stream.
    Record {
        kind = "type",
        timestamp,
        content,

        // These belong to the header.
        session = "sessionId",
        session_kind = "kind",

        // These belong to a message.
        id,
        /// What the screen showed of a prompt, which lacks the files that the CLI added to it.
        shown_content = "displayContent",
        tool_calls = "toolCalls",
        model,
        tokens,

        // These belong to an edit.
        /// It sets fields of the session. In some versions it sets `messages`, the whole history.
        set = "$set",
        /// It changes some messages, and removes those in its `removeIds`.
        patch = "$patch",
        /// It removes the message with this id, and all later ones.
        rewind_to = "$rewindTo",

        // These belong to the stream.
        stream_session = "session_id",
        role,
        tool_id,
        tool_name,
        parameters,
        status,
        error,
    }
}

fields! {
    /// A tool call in a reply, with how far it has got.
    Call {
        id,
        name,
        args,
        status,
        result,
        subagent = "agentId",
    }
}

impl Record<'_> {
    pub fn is_edit(&self) -> bool {
        self.set.exists() || self.patch.exists() || self.rewind_to.exists()
    }
}
