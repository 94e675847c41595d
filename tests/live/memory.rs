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

#[test]
#[ignore = "needs tmux and Claude Code"]
fn sixty_thousand_characters_arrive_whole_and_never_come_back() {
    let mut rig = Rig::new("");
    rig.run(&["setup", "--yes"]);
    let lines: Vec<String> = (0..1200)
        .map(|number| {
            format!("xyzzy line {number:04} {}", "of standing memory ".repeat(2).split_at(33).0)
        })
        .collect();
    rig.note(&["global", "--global"], &lines[..600].join("\n"));
    rig.note(&["personal"], &lines[600..].join("\n"));
    rig.start();
    let events = rig.subscribe();
    let ask = |pane: &str, prompt: &str| {
        rig.submit(pane, prompt);
        rig.wait_for_block(json!({"last_prompt": prompt, "ending": "statement", "state": "idle"}));
        let is_main = |request: &serde_json::Value| {
            request["tools"].as_array().is_some_and(|tools| !tools.is_empty())
        };
        let request = rig.requests_with(prompt).into_iter().find(is_main).unwrap().to_string();
        assert_eq!(request.matches("xyzzy line").count(), lines.len(), "{prompt}");
        assert!(lines.iter().all(|line| request.contains(line.trim_end())));
        request
    };
    let notices =
        |count: usize| wait_until("the notice", || events.of("memory.delivered").len() == count);
    let pane = rig.claude("app", "");
    assert_has!(ask(&pane, "Plan the export"), "has just started");
    rig.submit(&pane, "/clear");
    notices(2);
    assert_has!(ask(&pane, "Write the export"), "has just been cleared");
    rig.submit(&pane, "/compact");
    notices(3);
    assert_has!(ask(&pane, "Test the export"), r"## Goal\n\nWrite the export");
    let session = rig.blocks()[0]["id"].as_str().unwrap().to_owned();
    rig.submit(&pane, "/exit");
    wait_until("the exit", || rig.blocks().is_empty());
    ask(&rig.claude("app", &format!("--resume {session}")), "Ship the export");
    rig.sync();
    assert_eq!((events.of("memory.delivered").len(), rig.turns().len()), (3, 4));
    assert!(
        !rig.turns().concat().contains("xyzzy")
            && !json!(events.all()).to_string().contains("xyzzy")
    );
}
