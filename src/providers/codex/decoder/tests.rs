//! Tables of Codex's records, and the events that they decode into.

use serde_json::{Value, json};

use crate::providers::codex::formats::FORMATS;
use crate::providers::shared::decoder_cases::{check, check_every_event, decode, with};
use crate::transcript::Format;

static ROLLOUT: &Format = &FORMATS[0];
static STREAM: &Format = &FORMATS[1];

fn meta(payload: Value) -> Value {
    json!({"type": "session_meta", "payload": payload})
}

fn event(kind: &str, fields: Value) -> Value {
    json!({"type": "event_msg", "payload": with(json!({"type": kind}), fields)})
}

fn item(kind: &str, fields: Value) -> Value {
    event("item_completed", json!({"item": with(json!({"type": kind, "id": "c1"}), fields)}))
}

fn response(kind: &str, fields: Value) -> Value {
    json!({"type": "response_item", "payload": with(json!({"type": kind, "call_id": "c1"}), fields)})
}

fn start(turn_id: &str) -> Value {
    event("task_started", json!({"turn_id": turn_id}))
}

fn user(text: &str) -> Value {
    event("user_message", json!({"message": text}))
}

fn reply(text: &str) -> Value {
    event("agent_message", json!({"message": text}))
}

fn complete() -> Value {
    event("task_complete", json!({"last_agent_message": "Last"}))
}

#[test]
fn prompts_are_told_from_context_and_notifications() {
    let paginated = item("UserMessage", json!({"content": [{"type": "text", "text": "Hi"}]}));
    let repeated = response("message", json!({"role": "user", "content": "Hi"}));
    let shell = || item("CommandExecution", json!({"source": "user_shell", "command": "ls"}));
    check(
        ROLLOUT,
        &[
            ("legacy", &[start("t1"), repeated, user("Hi")], &["prompt: Hi"]),
            ("paginated", &[start("t1"), paginated], &["prompt: Hi"]),
            ("from an editor", &[user("# Tabs\n## My request for Codex:\nHi")], &["prompt: Hi"]),
            ("only an image", &[user("")], &["prompt: [image] own_words="]),
            (
                "during a turn",
                &[start("t1"), user("Hi"), user("Also")],
                &["prompt: Hi", "mid-turn prompt: Also"],
            ),
            (
                "from a subagent",
                &[user("<subagent_notification>")],
                &["notification: <subagent_notification>"],
            ),
            ("a shell line", &[start("t1"), shell()], &["shell: ls"]),
            ("a shell line in a turn", &[start("t1"), user("Hi"), shell()], &["prompt: Hi"]),
        ],
    );
}

#[test]
fn an_opener_has_the_offset_and_the_id_of_its_turns_start() {
    let events = decode(ROLLOUT, &[start("t1"), user("Hi"), user("Also")]).events;
    let stamps: Vec<_> = events.iter().map(|event| (event.offset, event.id.as_deref())).collect();
    assert_eq!(stamps, [(0, Some("t1")), (0, Some("t1")), (2, None), (2, None)]);
}

#[test]
fn turns_end_fail_and_are_taken_back() {
    let aborted = || event("turn_aborted", json!({}));
    let failed = event("task_complete", json!({"error": {"message": "500"}}));
    let paginated = item("AgentMessage", json!({"content": [{"type": "Text", "text": "Ok"}]}));
    check(
        ROLLOUT,
        &[
            (
                "answered",
                &[start("t1"), user("Hi"), paginated, complete()],
                &["prompt: Hi", "text MoreFollows: Ok", "sealed end"],
            ),
            (
                "answered only in the last record",
                &[start("t1"), user("Hi"), complete()],
                &["prompt: Hi", "text MoreFollows: Last", "sealed end"],
            ),
            ("with no marks", &[user("Hi"), reply("Ok")], &["prompt: Hi", "text Unknown: Ok"]),
            (
                "a compaction",
                &[start("t1"), json!({"type": "compacted"}), complete()],
                &["sealed end"],
            ),
            (
                "interrupted",
                &[start("t1"), user("Hi"), aborted()],
                &["prompt: Hi", "interrupt", "sealed end"],
            ),
            ("interrupted with no prompt", &[start("t1"), aborted()], &["sealed end"]),
            ("failed", &[start("t1"), failed], &["error: 500", "sealed end"]),
            ("an error", &[event("error", json!({"message": "429"}))], &["error: 429"]),
            ("rolled back", &[event("thread_rolled_back", json!({"num_turns": 2}))], &["rewind 2"]),
        ],
    );
}

#[test]
fn each_tool_call_comes_once() {
    let make = json!({"name": "shell", "arguments": r#"{"command":["bash","-lc","make"]}"#});
    let ran = || item("CommandExecution", json!({"command": ["make"], "status": "failed"}));
    let patch = json!({"name": "apply_patch", "input": "*** Update File: a.rs\n*** Move to: b.rs"});
    let output = |text| response("function_call_output", json!({"output": text}));
    check(
        ROLLOUT,
        &[
            (
                "direct, and then as an item",
                &[start("t1"), response("function_call", make), ran()],
                &["call c1: shell make", "failed c1"],
            ),
            (
                "only as an item",
                &[start("t1"), ran()],
                &["call c1: exec_command make", "failed c1"],
            ),
            ("after its turn", &[start("t1"), complete(), ran()], &["sealed end"]),
            (
                "a patch",
                &[response("custom_tool_call", patch)],
                &["call c1: apply_patch a.rs edits=[a.rs, b.rs]"],
            ),
            (
                "a change",
                &[start("t1"), item("FileChange", json!({"changes": {"a.rs": {}}}))],
                &["call c1: apply_patch a.rs edits=[a.rs]", "result c1"],
            ),
            (
                "a server's tool",
                &[start("t1"), item("McpToolCall", json!({"tool": "recall"}))],
                &["call c1: recall", "result c1"],
            ),
            ("a success", &[output("Exit code: 0")], &["result c1"]),
            ("a failure", &[output("Exit code: 1")], &["failed c1"]),
        ],
    );
}

#[test]
fn subagents_are_found_in_each_version() {
    let spawned = json!({
        "receiver_thread_ids": ["a1"],
        "receiver_agents": [{"thread_id": "a1", "agent_nickname": "Ada"}],
        "prompt": "Look",
    });
    let waited = |state| {
        let fields = json!({"receiver_thread_ids": ["a1"], "agents_states": {"a1": state}});
        item("CollabAgentToolCall", fields)
    };
    let activity =
        json!({"agent_thread_id": "a1", "agent_path": "/root/scan_logs", "kind": "started"});
    let legacy = event("collab_agent_spawn_end", json!({"new_thread_id": "a1", "prompt": "Look"}));
    let rows = [
        (legacy, "new subagent id=a1 task=Look"),
        (item("CollabAgentToolCall", spawned), "new subagent id=a1 name=Ada task=Look"),
        (waited(json!("interrupted")), "new subagent id=a1 Abandoned"),
        (waited(json!({"completed": "Done"})), "new subagent id=a1 Completed"),
        (waited(json!({"status": "errored"})), "new subagent id=a1 Failed"),
        (item("SubAgentActivity", activity), "new subagent id=a1 name=scan logs"),
    ];
    for (record, event) in rows {
        check(ROLLOUT, &[(event, &[record], &[event])]);
    }
}

#[test]
fn copied_history_is_left_out() {
    let call = response("function_call", json!({"name": "shell"}));
    let child = meta(json!({"thread_source": "subagent", "subagent_history_start_ordinal": 2}));
    let numbered = |text, ordinal: u64| with(user(text), json!({"ordinal": ordinal}));
    check(
        ROLLOUT,
        &[
            (
                "a turn written twice",
                &[
                    start("t1"),
                    user("Hi"),
                    start("t1"),
                    user("Hi"),
                    call,
                    start("t2"),
                    user("Next"),
                ],
                &["prompt: Hi", "prompt: Next"],
            ),
            (
                "a parent's turns",
                &[child, numbered("Parent's", 1), numbered("Task", 2)],
                &["notification: Task"],
            ),
        ],
    );
}

#[test]
fn the_first_header_gives_the_context() {
    let own = meta(json!({"id": "s1", "cwd": "/app", "git": {"branch": "main"}, "source": "exec"}));
    let moved = json!({"type": "turn_context", "payload": {"cwd": "/lib"}});
    let bare = |role, text| json!({"type": "message", "role": role, "content": [{"text": text}]});
    check_every_event(
        ROLLOUT,
        &[
            (
                "a second header",
                &[own, meta(json!({"id": "parent"})), moved],
                &[
                    "context session=s1 cwd=/app branch=main headless=true subagent=false",
                    "context cwd=/lib",
                ],
            ),
            (
                "the earliest form",
                &[
                    json!({"id": "s1"}),
                    bare("user", "<env>"),
                    bare("user", "Hi"),
                    bare("assistant", "Ok"),
                ],
                &[
                    "context session=s1 headless=false subagent=false",
                    "input: Hi",
                    "prompt: Hi",
                    "text Unknown: Ok",
                ],
            ),
        ],
    );
}

#[test]
fn the_stream_has_items_and_no_prompts() {
    let record = |kind| json!({"type": kind});
    let command = |kind, status| {
        let item =
            json!({"type": "command_execution", "id": "i0", "command": "ls", "status": status});
        json!({"type": kind, "item": item})
    };
    let begun = || command("item.started", "in_progress");
    let text = json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Ok"}});
    let failed = json!({"type": "turn.failed", "error": {"message": "500"}});
    let call = "call i0: exec_command ls";
    check_every_event(
        STREAM,
        &[
            (
                "a start",
                &[json!({"type": "thread.started", "thread_id": "s1"})],
                &["context session=s1"],
            ),
            (
                "a turn",
                &[record("turn.started"), begun(), command("item.completed", "completed"), text],
                &[call, "result i0", "text MoreFollows: Ok"],
            ),
            (
                "an id that the next run uses again",
                &[
                    record("turn.started"),
                    begun(),
                    record("turn.completed"),
                    record("turn.started"),
                    begun(),
                ],
                &[call, "sealed end", call],
            ),
            ("a failure", &[record("error"), failed], &["error: 500", "sealed end"]),
        ],
    );
}

#[test]
fn unknown_records_are_unrecognised_and_bookkeeping_is_not() {
    assert!(decode(ROLLOUT, &[json!({"type": "new_kind"})]).is_unrecognised);
    assert!(decode(ROLLOUT, &[response("message", json!({"role": "assistant"}))]).is_unrecognised);
    assert!(!decode(ROLLOUT, &[json!({"type": "world_state"}), user("Hi")]).is_unrecognised);
}

#[test]
fn the_short_heading_and_other_agents_messages_are_known() {
    let delegation = "<codex_delegation>Look</codex_delegation>";
    check(
        ROLLOUT,
        &[
            ("short", &[user("\n# Files:\n## My request:\nHi\n")], &["prompt: Hi"]),
            ("typed", &[user("Bug\n## My request:\nHi")], &["prompt: Bug\n## My request:\nHi"]),
            (
                "a delegation, and another during its turn",
                &[start("t1"), user(delegation), user(delegation)],
                &["notification: <codex_delegation>Look</codex_delegation>"],
            ),
        ],
    );
}

#[test]
fn a_goal_is_the_prompt_of_its_first_turn() {
    let goal = |status: &str| {
        event("thread_goal_updated", json!({"goal": {"objective": "Win", "status": status}}))
    };
    let by_model = event(
        "thread_goal_updated",
        json!({"turnId": "t1", "goal": {"objective": "Win", "status": "active"}}),
    );
    let text = "<codex_internal_context source=\"goal\">\n<objective>\nWin\n</objective>";
    let context = || response("message", json!({"role": "user", "content": [{"text": text}]}));
    let end = || event("task_complete", json!({}));
    check(
        ROLLOUT,
        &[
            (
                "two turns",
                &[goal("active"), start("t1"), context(), end(), start("t2"), context()],
                &["prompt: Win", "sealed end", "notification: Going on with the goal: Win"],
            ),
            (
                "set during a turn",
                &[start("t1"), user("Hi"), goal("active"), context()],
                &["prompt: Hi", "mid-turn prompt: Win"],
            ),
            (
                "not the user's",
                &[start("t1"), user("Hi"), by_model, goal("paused")],
                &["prompt: Hi"],
            ),
        ],
    );
    let events = decode(ROLLOUT, &[goal("active"), start("t1"), context()]).events;
    assert!(events.iter().all(|event| event.offset == 0 && event.id.as_deref() == Some("t1")));
}

#[test]
fn a_command_that_outlives_its_call_runs_until_its_item_comes() {
    let hi = || item("UserMessage", json!({"content": "Hi"}));
    let output = |text: &str| response("function_call_output", json!({"output": text}));
    let running = || output("Process running with session ID 71\nOutput:");
    let printed = output(r#"{"wall_time_seconds":1.0,"session_id":71}"#);
    let ended = || item("CommandExecution", json!({"process_id": "71"}));
    let started = ["prompt: Hi", "unknown c1", "background 71 None"];
    check(
        ROLLOUT,
        &[
            ("called directly", &[hi(), running()], &started),
            (
                "through JavaScript",
                &[hi(), printed, ended()],
                &["prompt: Hi", "result c1", "background 71 None", "subagent id=71 Completed"],
            ),
            ("ended first", &[hi(), ended(), running()], &started[..2]),
            ("legacy", &[user("Hi"), running()], &started[..2]),
        ],
    );
}
