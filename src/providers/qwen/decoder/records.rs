//! The shape of the records in Qwen Code's session files.

use crate::transcript::json::fields;

fields! {
    /// One line. It has the envelope of Claude Code's records, around a message that is made of parts.
    Record {
        kind = "type",
        subtype,
        uuid,
        /// The record that this one follows. After a rewind it is not the one on the line before.
        parent = "parentUuid",
        timestamp,
        session = "sessionId",
        cwd,
        branch = "gitBranch",
        /// It is in a subagent's own file.
        is_sidechain = "isSidechain",
        /// Who wrote a `user` record. Older versions do not say.
        provenance,
        message,
        model,
        usage = "usageMetadata",
        context_window = "contextWindowSize",
        /// The body of a `system` record. On a `user` record, it has the text that the screen showed.
        payload = "systemPayload",
        outcome = "toolCallResult",
    }
}
