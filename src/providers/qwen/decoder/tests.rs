//! Tables of Qwen Code's records, and the events that they decode into.

use serde_json::{Value, json};

use crate::providers::qwen::formats::FORMATS;
use crate::providers::shared::decoder_cases::{check, check_every_event, decode, with};
use crate::transcript::Format;

static SESSION: &Format = &FORMATS[0];
static STREAM: &Format = &FORMATS[1];

/// A prompt whose id is its text.
fn user(text: &str) -> Value {
    json!({"type": "user", "uuid": text, "message": {"parts": [{"text": text}]}})
}

fn assistant(parts: Value) -> Value {
    json!({"type": "assistant", "message": {"parts": parts}})
}

fn result(outcome: Value) -> Value {
    let parts = json!([{"functionResponse": {"id": "c1"}}]);
    json!({"type": "tool_result", "message": {"parts": parts}, "toolCallResult": outcome})
}

fn system(subtype: &str, payload: Value) -> Value {
    json!({"type": "system", "subtype": subtype, "systemPayload": payload})
}

#[test]
fn only_what_a_person_typed_is_a_prompt() {
    let rows = [
        (json!({}), "prompt: Hi"),
        (json!({"provenance": "real_user"}), "prompt: Hi"),
        (json!({"systemPayload": {"displayText": "/review"}}), "prompt: /review"),
        (json!({"subtype": "mid_turn_user_message"}), "mid-turn prompt: Hi"),
        (json!({"subtype": "cron"}), "notification: Hi"),
        (json!({"provenance": "system"}), "notification: Hi"),
        (json!({"isSidechain": true}), "notification: Hi"),
    ];
    for (extra, event) in rows {
        check(SESSION, &[(&extra.to_string(), &[with(user("Hi"), extra)], &[event])]);
    }
    let parts = json!([{"text": "<system-reminder>Plan</system-reminder>"}, {"text": "Hi"}, {"text": "File"}]);
    let fields = json!({"sessionId": "s1", "cwd": "/app", "message": {"parts": parts}});
    check_every_event(
        SESSION,
        &[(
            "between context and a file",
            &[with(user("u1"), fields)],
            &[
                "context session=s1 cwd=/app subagent=false",
                "input: <system-reminder>Plan</system-reminder> | Hi | File",
                "prompt: Hi",
            ],
        )],
    );
}

#[test]
fn a_reply_is_final_unless_it_calls_a_tool() {
    let call =
        json!({"id": "c1", "name": "agent", "args": {"description": "Scan", "prompt": "Look"}});
    let in_background = json!({"status": "success", "resultDisplay": {"status": "background"}});
    check(
        SESSION,
        &[
            (
                "after a thought",
                &[assistant(json!([{"text": "Hmm", "thought": true}, {"text": "Ok"}]))],
                &["text Final: Ok"],
            ),
            (
                "with a call",
                &[assistant(json!([{"text": "Ok"}, {"functionCall": call}]))],
                &[
                    "text MoreFollows: Ok",
                    "call c1: agent Scan",
                    "new subagent alias=c1 name=Scan task=Look",
                ],
            ),
            (
                "a success",
                &[result(json!({"status": "success"}))],
                &["result c1", "subagent alias=c1 Completed"],
            ),
            ("in the background", &[result(in_background)], &["result c1", "subagent alias=c1"]),
            (
                "a failure",
                &[result(json!({"status": "error"}))],
                &["failed c1", "subagent alias=c1 Failed"],
            ),
            (
                "cancelled",
                &[result(json!({"status": "cancelled"}))],
                &["unknown c1", "subagent alias=c1 Abandoned", "interrupt"],
            ),
        ],
    );
}

#[test]
fn system_records_give_errors_ends_and_titles() {
    let api_error = |extra| {
        let event = json!({"event.name": "qwen-code.api_error", "error_message": "500"});
        system("ui_telemetry", json!({"uiEvent": with(event, extra)}))
    };
    let title =
        |source| system("custom_title", json!({"customTitle": "Fix", "titleSource": source}));
    check(
        SESSION,
        &[
            (
                "the turn's error",
                &[api_error(json!({"prompt_id": "s1########0"}))],
                &["error: 500"],
            ),
            ("one that is retried", &[api_error(json!({"status_code": 429}))], &["retry: 500"]),
            ("one that is not", &[api_error(json!({"status_code": 401}))], &["error: 500"]),
            ("a side query's", &[api_error(json!({"prompt_id": "side-query:title"}))], &[]),
            ("a subagent's", &[api_error(json!({"subagent_name": "scan"}))], &[]),
            ("other telemetry", &[api_error(json!({"event.name": "qwen-code.tool_call"}))], &[]),
            ("an end", &[system("turn_result", json!({}))], &["end"]),
            ("a title", &[title("auto")], &["title: Fix"]),
            ("a rename", &[title("manual")], &["custom title: Fix"]),
        ],
    );
}

#[test]
fn a_rewind_counts_the_prompts_after_its_parent_and_a_copy_adds_none() {
    let wordless = json!({"type": "user", "uuid": "W", "message": {"parts": []}});
    let rewind = |parent| with(system("rewind", json!({})), json!({"parentUuid": parent}));
    let joined = with(user("C"), json!({"subtype": "mid_turn_user_message"}));
    let rows: [(&str, &[Value], &[&str]); 6] = [
        ("one", &[rewind("A")], &["rewind 1"]),
        ("all", &[rewind("unknown")], &["rewind 2"]),
        ("twice", &[rewind("A"), rewind("unknown")], &["rewind 1", "rewind 1"]),
        (
            "to a record with no typed text",
            &[wordless, user("D"), rewind("W")],
            &["prompt: D", "rewind 1"],
        ),
        ("past a mid-turn prompt", &[joined, rewind("A")], &["mid-turn prompt: C", "rewind 1"]),
        ("a copy", &[system("chat_compression", json!({})), user("B")], &[]),
    ];
    for (name, later, events) in rows {
        let records = [&[user("A"), user("B")], later].concat();
        let events = [&["prompt: A", "prompt: B"], events].concat();
        check(SESSION, &[(name, &records, &events)]);
    }
}

#[test]
fn the_stream_has_blocks_in_place_of_parts() {
    let reply =
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Ok"}]}});
    let failed = json!({"type": "result", "is_error": true, "error": {"message": "500"}});
    assert!(decode(SESSION, std::slice::from_ref(&reply)).is_unrecognised);
    check(
        STREAM,
        &[
            ("a turn", &[reply, json!({"type": "result"})], &["text Unknown: Ok", "sealed end"]),
            ("a failure", &[failed], &["error: 500", "sealed end"]),
        ],
    );
}
