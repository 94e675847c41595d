//! Answers a request of Codex's daemon. It asks every client of a thread, and the first answer wins.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::rpc::{Connection, Message};
use crate::protocol::{Decision, Request, Subject, WaitKind};

const COMMAND: &str = "item/commandExecution/requestApproval";
const PATCH: &str = "item/fileChange/requestApproval";
const QUESTIONS: &str = "item/tool/requestUserInput";
/// A pending request is sent straight after the answer to `thread/resume`.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn answer(
    connection: &mut Connection,
    thread: &str,
    is_expected: &dyn Fn(&Request) -> bool,
    decision: &Decision,
) -> Result<()> {
    connection.call::<Value>("thread/resume", json!({"threadId": thread, "excludeTurns": true}))?;
    let pending = loop {
        let message =
            connection.next(Some(PATIENCE)).context("Codex does not ask this any more")?;
        if message.params["threadId"] == thread
            && request_in(&message).is_some_and(|request| is_expected(&request))
        {
            break message;
        }
    };
    let result = match decision {
        Decision::Allow => json!({"decision": "accept"}),
        Decision::Deny { .. } if pending.method.as_deref() == Some(QUESTIONS) => {
            bail!(
                "Codex takes no refusal of a question; give a choice, in your own words if need be"
            )
        }
        Decision::Deny { message } => {
            // The words are queued first, so that the model has them when it hears of the refusal.
            if let Some(words) = message {
                let turn = &pending.params["turnId"];
                let steer =
                    json!({"threadId": thread, "expectedTurnId": turn, "input": input_of(words)});
                connection.call::<Value>("turn/steer", steer)?;
            }
            json!({"decision": "decline"})
        }
        Decision::Choose(choices) => json!({"answers": answers_by_id(&pending.params, choices)?}),
    };
    connection.send(&json!({"id": pending.id, "result": result}))?;
    // Closing the connection sooner could lose the answer.
    loop {
        let message =
            connection.next(Some(PATIENCE)).context("Codex has not confirmed the answer")?;
        if message.method.as_deref() == Some("serverRequest/resolved")
            && message.params["requestId"] == pending.id
        {
            return Ok(());
        }
    }
}

pub fn input_of(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

/// As much of a request as tells it from another.
fn request_in(message: &Message) -> Option<Request> {
    let params = &message.params;
    let permission = Request { kind: WaitKind::Permission, ..Request::default() };
    match message.method.as_deref()? {
        COMMAND => {
            let detail = without_shell(params["command"].as_str()?);
            Some(Request { detail, subject: Some(Subject::Command), ..permission })
        }
        PATCH => Some(Request { tool: Some("apply_patch".into()), ..permission }),
        QUESTIONS => {
            let detail = params["questions"][0]["question"].as_str()?.to_owned();
            Some(Request { kind: WaitKind::Question, detail, ..Request::default() })
        }
        _ => None,
    }
}

/// The daemon gives `/bin/bash -lc 'LINE'` for what a hook calls `LINE`.
fn without_shell(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_shell, flag, line]) if flag == "-lc" || flag == "-c" => line.clone(),
        _ => command.to_owned(),
    }
}

fn answers_by_id(params: &Value, choices: &[Vec<String>]) -> Result<Map<String, Value>> {
    let questions = params["questions"].as_array().map(Vec::as_slice).unwrap_or_default();
    ensure!(questions.len() == choices.len(), "Codex asks other questions now");
    let ids =
        questions.iter().map(|question| question["id"].as_str().unwrap_or_default().to_owned());
    Ok(ids.zip(choices.iter().map(|chosen| json!({"answers": chosen}))).collect())
}
