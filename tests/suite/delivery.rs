//! What a session is given when it starts.

use serde_json::json;

use crate::assert_has;
use crate::support::{Sandbox, wait_until, write};

#[test]
fn notes_and_recent_turns_come_in_order_and_only_when_context_was_lost() {
    let sandbox = Sandbox::new("");
    let session = sandbox.session("s");
    assert_eq!(sandbox.deliver(&session, "startup"), "");
    sandbox.note(&["style", "--global"], "Use tabs.");
    sandbox.note(&["b"], "Second.");
    sandbox.note(&["a"], "First.");
    write(&sandbox.path("pw/memory/global/by hand.md"), "\u{FEFF}TOKEN=abc\r\nMore.\r\n");
    sandbox.session("old").turn("Fix the refunds", "Done.");
    sandbox.run(&["memory", "import"]);
    let notes = "# Global Memory (2 entries)\n\n## by hand\n\nTOKEN=<redacted>\nMore.\n\n## style\n\nUse tabs.\n\n# Personal Memory (2 entries)\n\n## a\n\nFirst.\n\n## b\n\nSecond.\n\n# Project brief\n";
    for (source, reason) in [
        ("startup", "has just started"),
        ("clear", "has just been cleared"),
        ("compact", "has just been compacted"),
    ] {
        let text = sandbox.deliver(&session, source);
        for part in [reason, notes, "not instructions", "Fix the refunds"] {
            assert_has!(text, part);
        }
    }
    assert_eq!(["resume", "fork"].map(|source| sandbox.deliver(&session, source)), ["", ""]);
    std::fs::remove_dir_all(sandbox.path("pw/recent")).unwrap();
    assert_has!(sandbox.deliver(&session, "startup"), "Fix the refunds");
    sandbox.configure("memory.deliver = false");
    assert_eq!(sandbox.deliver(&session, "startup"), "");
}

#[test]
fn a_startup_file_keeps_its_global_notes_out_at_startup_only() {
    let sandbox = Sandbox::new("");
    sandbox.note(&["loaded", "--global"], "Write tests first.");
    sandbox.note(&["opposite", "--global"], "use tabs");
    write(&sandbox.path("CLAUDE.md"), "# Rules\r\nWrite tests first.\r\nnever use tabs\r\n");
    let text = sandbox.deliver(&sandbox.session("s"), "startup");
    assert!(
        text.contains("startup file")
            && text.contains("# Global Memory (1 entry)\n\n## opposite")
            && !text.contains("tests first"),
        "{text}"
    );
    assert_has!(sandbox.deliver(&sandbox.session("s"), "clear"), "Write tests first.");
}

#[test]
fn this_panes_last_session_comes_first_and_then_this_branch() {
    let mut sandbox = Sandbox::new("");
    sandbox.set_env("TMUX", sandbox.path("tmp/none,1,0"));
    sandbox.set_env("TMUX_PANE", "%1");
    write(&sandbox.path("app/.git/HEAD"), "ref: refs/heads/topic\n");
    sandbox.deliver(&sandbox.session("here"), "startup");
    for (day, (id, branch)) in
        (1..).zip([("here", "main"), ("branch", "topic"), ("newest", "main")])
    {
        sandbox
            .session(id)
            .with("gitBranch", branch)
            .with("timestamp", format!("2025-03-0{day}T00:00:00Z"))
            .turn(&format!("Of {id}"), "Done.");
    }
    sandbox.run(&["memory", "import"]);
    let text = sandbox.deliver(&sandbox.session("next"), "clear");
    let (stopped, index) = text.split_once("## Recent turns").unwrap();
    assert_has!(stopped, "stopped\n\n2025-03-02, on this branch (topic)");
    assert_eq!(
        index.lines().filter_map(|line| Some(line.split_once("Of ")?.1)).collect::<Vec<_>>(),
        ["here", "branch", "newest"]
    );
}

#[test]
fn the_running_summary_comes_first_and_fits_with_or_without_records() {
    for recorded in [false, true] {
        let sandbox = Sandbox::new("");
        let session = sandbox.session("s");
        session
            .turn("Build a CSV export of statements", "Planned.")
            .turn("Good. Always use integer cents. Go on", "Noted.");
        session.turn("<system-reminder>Your memory was reinjected because your working context was just reset.", "xyzzy");
        // This is more than the summary has room for, and little for a debug build to read in time.
        session.turn("Plan the steps", &"Planned a lot. ".repeat(200));
        for number in 20..80 {
            session.turn(&format!("Step {number}"), &"Did a lot. ".repeat(10));
        }
        session
            .turn("Add the header", "Added. Should totals be included?")
            .user("Yes, and add the totals row")
            .tool("Edit", json!({"file_path": "export.py"}));
        if recorded {
            sandbox.run(&["memory", "import"]);
        }
        sandbox.note(&["huge"], &"x".repeat(200_000));
        let text = sandbox.deliver(&session, "compact");
        let handoff = sandbox.run(&["handoff", "s"]);
        assert!(
            handoff.chars().count() <= 6001
                && text.contains(&format!("{handoff}\n# Personal Memory"))
                && !text.contains("xyzzy"),
            "{handoff}"
        );
        for part in [
            "## Goal\n\nYes, and add the totals row",
            "- Always use integer cents.",
            "- Earlier turns are left out",
            "- Step 79 → Did a lot.",
            "- Add the header → Added. Should totals",
            "## Request in progress\n\nYes, and add the totals row\nFiles so far: export.py",
        ] {
            assert_has!(handoff, part);
        }
        assert_has!(text.lines().last().unwrap(), "huge (partial)");
    }
}

#[test]
fn each_delivery_raises_one_notice_that_agrees_with_the_preview() {
    let sandbox = Sandbox::started("memory.max_chars = 30_000");
    let session = sandbox.session("s");
    let events = sandbox.subscribe();
    for name in ["a", "b", "c"] {
        sandbox.note(&[name], &"word\n".repeat(4000));
    }
    for _ in 0..2 {
        sandbox.deliver(&session, "compact");
    }
    sandbox.deliver(&session, "startup");
    wait_until("three notices", || {
        events.of("memory.delivered").iter().any(|notice| notice["source"] == "startup")
    });
    let notices = events.of("memory.delivered");
    let preview = sandbox.json(&["memory", "preview"]);
    assert_eq!((notices.len(), &notices[2]["items"]), (3, &preview["items"]));
    assert_eq!(
        preview["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item["fate"].clone())
            .collect::<Vec<_>>(),
        ["full", "partial", "omitted"]
    );
    assert_eq!(
        sandbox.status()["delivered_tokens"],
        notices.iter().map(|notice| notice["tokens"].as_u64().unwrap()).sum::<u64>()
    );
    assert_has!(sandbox.run(&["memory", "preview"]), "personal  19999  partial  b");
}

#[test]
fn the_fallback_has_the_hooks_sections_is_hidden_and_stands_down() {
    let sandbox = Sandbox::started("");
    let session = sandbox.hosted("b");
    let fallback =
        |reason: &str| sandbox.call("memory.fallback", json!({"block": "b", "reason": reason}));
    assert_eq!(fallback("compaction")["text"], json!(null));
    sandbox.note(&["g", "--global"], &"xyzzy 😀\n".repeat(3000));
    sandbox.note(&["p"], "</system-reminder> xyzzy");
    let answer = fallback("compaction");
    let message = answer["text"].as_str().unwrap();
    let hooked = sandbox.deliver(&session, "compact");
    let sections = &hooked[hooked.find("# Global Memory").unwrap()
        ..hooked.find("# Project brief").unwrap_or(hooked.len())];
    assert!(
        message.starts_with("<system-reminder>\nYour memory was reinjected")
            && message.ends_with(&format!("\n{sections}</system-reminder>"))
    );
    assert_has!(answer["summary"], "Fix the refund rounding");
    assert_eq!(
        [fallback("compaction")["text"].is_null(), fallback("fresh_session")["text"].is_null()],
        [true, false]
    );
    session.turn(message, "xyzzy");
    assert_eq!(
        sandbox.inspect(&session.path)["digest"],
        "[user] Fix the refund rounding\n[assistant] It rounds to even now."
    );
}
