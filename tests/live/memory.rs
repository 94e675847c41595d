//! Memory, from one real session to the next.

use serde_json::json;

use crate::assert_has;
use crate::rig::Rig;
use crate::support::{BINARY, succeeded, wait_for, wait_until, write};

#[test]
#[ignore = "needs tmux and Claude Code"]
fn a_session_in_another_worktree_finds_and_reads_a_turn_through_mcp() {
    let mut rig = Rig::new("tasks.scribe = 'always'");
    for git in [
        "init -q",
        "-c user.name=dev -c user.email=dev@example.com commit -q --allow-empty -m start",
        "worktree add -q ../worktree",
    ] {
        succeeded(rig.program("git").args(git.split(' ')).output().unwrap());
    }
    rig.reply(json!([
        {"in": "system", "match": "for a dashboard", "steps": [{"text": "# Rounding rule\nTopics: refunds, rounding, cents\n## Decisions\nHalf to even, to avoid drift."}]},
        {"match": "Pick a rounding rule", "steps": [{"tools": [{"name": "Bash", "input": {"command": "ls"}}]}, {"text": "Half to even it is."}]},
    ]));
    rig.start();
    rig.submit(&rig.claude("app", ""), "Pick a rounding rule");
    wait_until("the summary", || rig.turns().concat().contains("summary: model"));

    let id = rig.json(&["recall", "drift"])["hits"][0]["id"].clone();
    let call = |tool: &str, input| json!({"tools": [{"name": format!("mcp__panewise__{tool}"), "input": input}]});
    let steps = [
        call("memory_search", json!({"query": "rounding"})),
        call("memory_read", json!({"id": id, "section": "Decisions"})),
        json!({"text": "Found."}),
    ];
    rig.reply(json!([{"match": "What did we pick", "steps": steps}]));
    write(
        &rig.path("mcp.json"),
        json!({"mcpServers": {"panewise": {"command": BINARY, "args": ["mcp"]}}}).to_string(),
    );
    let pane = rig.claude("worktree", "--mcp-config ../mcp.json --allowedTools mcp__panewise");
    rig.submit(&pane, "What did we pick");
    let request = wait_for("the section to be read", || {
        rig.requests_with("What did we pick")
            .into_iter()
            .find(|request| request.to_string().contains("## Decisions"))
    });
    assert_has!(request, "resume: claude --resume");
    assert_has!(request, "Half to even, to avoid drift.");
}
