//! Tables of Gemini CLI's records, and the events that they decode into.

use serde_json::{Value, json};

use crate::providers::gemini::formats::FORMATS;
use crate::providers::shared::decoder_cases::{check, check_every_event, decode, with};
use crate::transcript::Format;

static SESSION: &Format = &FORMATS[0];
static STREAM: &Format = &FORMATS[1];

fn message(kind: &str, id: &str, text: &str) -> Value {
    json!({"type": kind, "id": id, "content": text})
}

/// A prompt whose id is its text.
fn user(text: &str) -> Value {
    json!({"type": "user", "id": text, "content": [{"text": text}]})
}

fn copied_reply() -> Value {
    json!({"type": "gemini", "id": "copy", "content": [{"text": "Copied"}]})
}

fn reply_with_call(name: &str, args: Value, status: &str) -> Value {
    let call = json!({"id": "c1", "name": name, "args": args, "status": status});
    with(message("gemini", "g1", ""), json!({"toolCalls": [call]}))
}

fn remove(ids: &[&str]) -> Value {
    json!({"$patch": {"removeIds": ids}})
}

fn set_history(messages: &[Value]) -> Value {
    json!({"$set": {"messages": messages}})
}

fn rewind_to(id: &str) -> Value {
    json!({"$rewindTo": id})
}

#[test]
fn prompts_are_told_from_context() {
    let with_file = json!({"content": [{"text": "Read @a"}, {"text": "Its content"}]});
    let shown = json!({"displayContent": [{"text": "/review"}]});
    let response = json!({"content": [{"functionResponse": {"id": "c1"}}]});
    check(
        SESSION,
        &[
            ("a string", &[message("user", "u1", "Hi")], &["prompt: Hi"]),
            ("written twice", &[user("Hi"), user("Hi")], &["prompt: Hi"]),
            ("with a file", &[with(user("u1"), with_file)], &["prompt: Read @a"]),
            ("as it was shown", &[with(user("Expanded"), shown)], &["prompt: /review"]),
            ("only context", &[user("<session_context>Linux</session_context>")], &[]),
            ("a tool's response", &[with(user("u1"), response)], &[]),
            ("a warning", &[user("System: Potential loop detected.")], &[]),
            (
                "a shell line",
                &[user("I ran the following shell command:\n```sh\nls\n```")],
                &["shell: ls"],
            ),
        ],
    );
    check_every_event(
        SESSION,
        &[(
            "glued to a hook's context",
            &[user("<hook_context>Notes</hook_context> Hi")],
            &["input: <hook_context>Notes</hook_context> Hi", "prompt: Hi"],
        )],
    );
}

#[test]
fn a_reply_that_is_written_again_adds_only_what_is_new() {
    let calling = |status| {
        let reply = reply_with_call("shell", json!({"command": "ls"}), status);
        with(reply, json!({"content": "Ok"}))
    };
    let reply = |text| message("gemini", "g1", text);
    check(
        SESSION,
        &[
            ("empty at first", &[reply(""), reply("Ok"), reply("Ok")], &["text Unknown: Ok"]),
            (
                "a call that succeeds",
                &[reply("Ok"), calling("scheduled"), calling("success"), calling("success")],
                &[
                    "text Unknown: Ok",
                    "call c1: shell ls",
                    "result c1",
                    "subagent alias=c1 Completed",
                ],
            ),
            (
                "a call that fails",
                &[calling("error")],
                &[
                    "text MoreFollows: Ok",
                    "call c1: shell ls",
                    "failed c1",
                    "subagent alias=c1 Failed",
                ],
            ),
            (
                "an error",
                &[message("error", "e1", "[API Error: 500]")],
                &["error: [API Error: 500]"],
            ),
            (
                "other notices",
                &[message("error", "e1", "No such command"), message("info", "i1", "Tip")],
                &[],
            ),
        ],
    );
}

#[test]
fn a_subagent_is_started_by_a_call_and_reports_with_one() {
    let start =
        reply_with_call("invoke_agent", json!({"agent_name": "scan", "prompt": "Look"}), "");
    let report =
        reply_with_call("complete_task", json!({"result": {"response": "Found"}}), "success");
    check_every_event(
        SESSION,
        &[
            (
                "its start",
                &[start],
                &["call c1: invoke_agent", "new subagent alias=c1 name=scan task=Look"],
            ),
            (
                "its own file",
                &[json!({"sessionId": "a1", "kind": "subagent"}), user("Look"), report],
                &[
                    "context session=a1 subagent=true",
                    "input: Look",
                    "notification: Look",
                    "call c1: complete_task",
                    "result c1",
                    "subagent alias=c1 Completed",
                    "text Final: Found",
                ],
            ),
        ],
    );
}

#[test]
fn an_edit_is_a_rewind_if_it_takes_back_the_newest_prompts() {
    let cancelled = || message("info", "i1", "Request cancelled.");
    let rows: [(&str, &[Value], &[&str]); 9] = [
        ("to the last", &[rewind_to("B")], &["rewind 1"]),
        ("to an unknown id", &[rewind_to("?")], &["rewind 2"]),
        ("after Esc", &[cancelled(), rewind_to("B")], &["interrupt"]),
        ("past what Esc cancelled", &[cancelled(), rewind_to("A")], &["interrupt", "rewind 2"]),
        ("removing the last", &[remove(&["B"])], &["rewind 1"]),
        ("removing the first", &[remove(&["A"])], &[]),
        ("removing all", &[remove(&["A", "B"])], &[]),
        ("a shorter history", &[set_history(&[user("A")])], &["rewind 1"]),
        ("a history under new ids", &[set_history(&[user("A2"), user("B2")])], &[]),
    ];
    for (name, edits, events) in rows {
        let records = [&[user("A"), user("B")], edits].concat();
        let events = [&["prompt: A", "prompt: B"], events].concat();
        check(SESSION, &[(name, &records, &events)]);
    }
    check(SESSION, &[("a history at the start", &[set_history(&[user("A")])], &["prompt: A"])]);
}

#[test]
fn a_compression_adds_no_turns() {
    let summary = || user("<state_snapshot>So far</state_snapshot>");
    let restart = || json!({"$set": {"sessionId": "s1"}});
    let finish = || remove(&["old prompt", "old reply"]);
    let live_reply = || message("gemini", "g1", "Ok");
    let at_time = |record, time| with(record, json!({"timestamp": format!("2026-01-01T{time}Z")}));
    check(
        SESSION,
        &[
            (
                "with a tag",
                &[summary(), copied_reply(), user("Kept"), finish(), user("New")],
                &["prompt: New"],
            ),
            (
                "with no tag",
                &[restart(), user("So far"), copied_reply(), user("Kept"), finish(), user("New")],
                &["prompt: New"],
            ),
            (
                "with nothing kept",
                &[restart(), user("So far"), finish(), user("New")],
                &["prompt: New"],
            ),
            (
                "only a resume",
                &[restart(), user("New"), live_reply()],
                &["prompt: New", "text Unknown: Ok"],
            ),
            (
                "ended by a live reply",
                &[summary(), user("Kept"), live_reply()],
                &["text Unknown: Ok"],
            ),
            (
                "ended by time",
                &[
                    at_time(summary(), "10:00:00"),
                    at_time(user("Kept"), "10:00:01"),
                    at_time(user("New"), "10:00:02"),
                ],
                &["prompt: New"],
            ),
            ("rewound", &[summary(), user("Kept"), finish(), rewind_to("Kept")], &["rewind 1"]),
        ],
    );
}

#[test]
fn the_stream_does_not_say_how_a_command_ended() {
    let result =
        json!({"type": "tool_result", "tool_id": "run_shell_command_1", "status": "success"});
    let events = ["unknown run_shell_command_1", "subagent alias=run_shell_command_1 Completed"];
    check(STREAM, &[("a success", &[result], &events)]);
}

#[test]
fn the_stream_joins_the_pieces_of_a_reply() {
    let said = |role, text| json!({"type": "message", "role": role, "content": text});
    let call = json!({"type": "tool_use", "tool_id": "c1", "tool_name": "glob"});
    let result = json!({"type": "tool_result", "tool_id": "c1", "status": "error"});
    let failed = json!({"type": "result", "status": "error", "error": {"message": "500"}});
    check_every_event(
        STREAM,
        &[
            ("a start", &[json!({"type": "init", "session_id": "s1"})], &["context session=s1"]),
            (
                "a turn",
                &[
                    said("user", "Hi"),
                    said("assistant", "O"),
                    said("assistant", "k"),
                    json!({"type": "result"}),
                ],
                &["input: Hi", "prompt: Hi", "text MoreFollows: Ok", "sealed end"],
            ),
            (
                "a call",
                &[call, result],
                &["call c1: glob", "failed c1", "subagent alias=c1 Failed"],
            ),
            ("a failure", &[json!({"type": "error"}), failed], &["error: 500", "sealed end"]),
        ],
    );
}

#[test]
fn unknown_records_are_unrecognised_and_notices_are_not() {
    let rows = [
        (message("model", "m1", "Ok"), true),
        (json!({"type": "user", "id": "u1", "body": "Hi"}), true),
        (json!({"type": "new_event"}), true),
        (message("warning", "w1", "Slow"), false),
        (json!({"type": "error"}), false),
    ];
    for (record, is_unrecognised) in rows {
        let decoded = decode(SESSION, std::slice::from_ref(&record));
        assert_eq!(decoded.is_unrecognised, is_unrecognised, "{record}");
    }
}
