//! Qwen Code's session files: Claude's envelope around Gemini's parts. Its stream is Claude's.

use std::path::PathBuf;

use crate::providers::shared::parts::{self, Trail};
use crate::providers::shared::tools;
use crate::transcript::format::{Decoder, Output};
use crate::transcript::json::{self, Fields, Seen, fields};
use crate::transcript::{Context, Finality, Kind, Prompt};

fields!(Record {
    kind = "type", subtype, uuid, timestamp, cwd, provenance, message, parent = "parentUuid", session = "sessionId", branch = "gitBranch",
    is_sidechain = "isSidechain", payload = "systemPayload", outcome = "toolCallResult",
});

#[derive(Default)]
pub struct QwenDecoder {
    seen: Seen,
    trail: Trail,
    context: Context,
}

impl Decoder for QwenDecoder {
    fn decode(&mut self, line: &str, out: &mut Output) -> bool {
        let Some(record) = json::object::<Record>(line) else { return false };
        (out.id, out.at) = (record.uuid.string(), record.timestamp.time());
        if out.id.as_ref().is_some_and(|id| !self.seen.is_new(id)) {
            return true;
        }
        let (session, cwd, subagent) = (
            record.session.string(),
            record.cwd.string().map(PathBuf::from),
            Some(record.is_sidechain.is_true()),
        );
        out.note_context(
            &mut self.context,
            Context { session, cwd, branch: record.branch.string(), headless: None, subagent },
        );
        let (content, mut opens) = (record.message.get("parts"), false);
        match (record.kind.word(), record.subtype.word()) {
            ("user", subtype) => {
                let texts = parts::texts(content);
                let Some(text) =
                    record.payload.get("displayText").string().or_else(|| parts::typed(&texts))
                else {
                    return true;
                };
                let mid_turn = subtype == "mid_turn_user_message";
                let is_typed = (mid_turn || subtype.is_empty())
                    && matches!(record.provenance.word(), "" | "real_user")
                    && !record.is_sidechain.is_true();
                opens = is_typed && !mid_turn;
                out.push(Kind::Input(texts));
                out.push(if is_typed {
                    Kind::Prompt(Prompt { text, own_words: None, mid_turn })
                } else {
                    Kind::Notification(text)
                });
            }
            ("assistant", _) if content.exists() => {
                let calls: Vec<Fields> = content
                    .items()
                    .iter()
                    .map(|part| part.get("functionCall").object::<Fields>())
                    .filter(|call| call.has("name"))
                    .collect();
                let (text, finality) = (
                    parts::texts(content).concat(),
                    if calls.is_empty() { Finality::Final } else { Finality::MoreFollows },
                );
                if !text.trim().is_empty() {
                    out.push(Kind::Text { text, finality });
                }
                calls.iter().for_each(|call| {
                    tools::push_call(
                        call.get("id").word(),
                        call.get("name").word(),
                        call.get("args"),
                        out,
                    )
                });
            }
            ("tool_result", _) => {
                let (status, shown) = (
                    record.outcome.get("status").word(),
                    record.outcome.get("resultDisplay").get("status"),
                );
                // A subagent in the background is still running when its call succeeds.
                let state = tools::run_state(if shown.exists() { shown.word() } else { status });
                for response in content
                    .items()
                    .iter()
                    .map(|part| part.get("functionResponse"))
                    .filter(|response| response.exists())
                {
                    tools::push_result(
                        response.get("id").word(),
                        matches!(status, "error" | "cancelled"),
                        None,
                        state,
                        out,
                    );
                }
                if status == "cancelled" {
                    out.push(Kind::Interrupt);
                }
            }
            ("system", "ui_telemetry") => {
                let event: Fields = record.payload.get("uiEvent").object();
                // A subagent's and a side query's failures are logged here too, under other prompt ids.
                let is_own = !event.has("subagent_name")
                    && Some(event.get("prompt_id").word())
                        .is_none_or(|id| id.is_empty() || id.contains("########"));
                if event.get("event.name").word() == "qwen-code.api_error" && is_own {
                    out.push(Kind::Error(
                        event.first_string(&["error_message", "error"]).unwrap_or_default(),
                    ));
                }
            }
            ("system", "turn_result") => out.push(Kind::TurnEnd { sealed: false }),
            ("system", "rewind") => {
                out.push(Kind::Rewind { prompts: self.trail.rewind(record.parent.word(), false) })
            }
            ("system", "custom_title") => {
                let custom = record.payload.get("titleSource").word() != "auto";
                record
                    .payload
                    .get("customTitle")
                    .string()
                    .into_iter()
                    .for_each(|text| out.push(Kind::Title { text, custom }));
            }
            ("system", _) => {}
            _ => out.is_unrecognised = true,
        }
        self.trail.note(record.uuid.word(), opens);
        true
    }
}
