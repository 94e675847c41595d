//! The shapes of Claude Code's records, which its session files and its stream share.

use crate::transcript::json::{Field, fields};

fields! {
    /// One line. A session file spells most keys in camelCase, and the stream in snake_case.
    Record {
        kind = "type",
        subtype,
        uuid,
        /// The record that this one follows. After a rewind it is not the one on the line before.
        parent = "parentUuid",
        timestamp,
        cwd,
        entrypoint,
        session = "sessionId",
        stream_session = "session_id",
        branch = "gitBranch",
        /// It is a subagent's record. Version 1.0 wrote those into the session's own file.
        is_sidechain = "isSidechain",
        /// In the stream, a subagent's records name the call that started the subagent.
        parent_tool_use_id,

        // These belong to `user` and `assistant` records.
        message,
        origin,
        prompt_source = "promptSource",
        turn_origin = "turnOrigin",
        turn_position = "turnPosition",
        /// The CLI wrote this message for the model, and does not show it to the user.
        is_meta = "isMeta",
        /// The stream's mark for a message that the CLI wrote.
        is_synthetic = "isSynthetic",
        is_compaction_summary = "isCompactSummary",
        is_api_error = "isApiErrorMessage",
        error,
        api_error = "apiError",
        quota_limits = "quotaLimits",
        outcome = "toolUseResult",
        stream_outcome = "tool_use_result",
        /// Who or what did not let a call run.
        denial_kind = "toolDenialKind",
        call_ended = "toolCallEnded",
        /// What the user typed in refusing a call.
        user_feedback = "userFeedback",

        // These belong to `attachment` and `queue-operation` records.
        attachment,
        operation,
        content,
        reason,

        // These belong to the stream's `result` record.
        is_error,
        result,

        // These belong to the stream's `system` records about background tasks.
        task_id,
        task_type,
        tool_use_id,
        status,
        description,

        // These belong to the `system` record of a compaction.
        compacted_parent = "logicalParentUuid",
        compaction = "compactMetadata",

        // These belong to the log of requests.
        query_source = "querySource",
        request_digest = "requestDigest",

        // These belong to the two kinds of title record.
        ai_title = "aiTitle",
        custom_title = "customTitle",
    }
}

fields! {
    /// A message in the form of the model's API.
    Message {
        id,
        content,
        stop_reason,
        model,
        usage,
    }
}

fields! {
    /// One piece of a message: a text, a thought, an image, a tool call or a tool's result.
    ContentBlock {
        /// Of a tool's result. It is read only to find the user's words, a denial or a commit.
        content,
        kind = "type",
        text,
        id,
        name,
        input,
        tool_use_id,
        is_error,
    }
}

fields! {
    /// Something that the CLI gave the model in the course of a turn.
    Attachment {
        kind = "type",
        prompt,
        origin,
        mode = "commandMode",
        is_meta = "isMeta",
    }
}

fields! {
    /// The CLI's own account of a tool's result, beside the one that the model is given.
    Outcome {
        status,
        subagent = "agentId",
        background_shell = "backgroundTaskId",
        workflow_run = "runId",
        workflow_task = "taskId",
        workflow_name = "workflowName",
        stdout,
        interrupted,
        git_operation = "gitOperation",
        /// The plan as it was approved, with the user's edits.
        plan,
        questions,
        answers,
        annotations,
    }
}

impl<'a> Record<'a> {
    pub fn message_content(&self) -> Content<'a> {
        Content::of(self.message.object::<Message>().content)
    }

    pub fn tool_outcome(&self) -> Field<'a> {
        if self.outcome.exists() { self.outcome } else { self.stream_outcome }
    }
}

/// What a message holds. It is written either as one string or as a list of blocks.
pub struct Content<'a> {
    /// The texts that are not blank.
    pub texts: Vec<String>,
    blocks: Vec<ContentBlock<'a>>,
}

impl<'a> Content<'a> {
    pub fn of(content: Field<'a>) -> Self {
        let blocks: Vec<ContentBlock> = content.items().into_iter().map(Field::object).collect();
        let mut texts = Vec::new();
        if blocks.is_empty()
            && let Some(whole) = content.string()
        {
            texts.push(whole);
        }
        let text_blocks = blocks.iter().filter(|block| block.kind.word() == "text");
        texts.extend(text_blocks.filter_map(|block| block.text.string()));
        texts.retain(|text| !text.trim().is_empty());
        Self { texts, blocks }
    }

    pub fn blocks_of_type(&self, kind: &str) -> impl Iterator<Item = &ContentBlock<'a>> {
        self.blocks.iter().filter(move |block| block.kind.word() == kind)
    }

    pub fn has_block(&self, kind: &str) -> bool {
        self.blocks_of_type(kind).next().is_some()
    }
}

/// Whether an `entrypoint`, if there is one, says that a program runs the CLI. `claude -p` is `sdk-cli`.
pub fn is_headless(entrypoint: Field<'_>) -> Option<bool> {
    if entrypoint.exists() { Some(entrypoint.word().starts_with("sdk")) } else { None }
}
