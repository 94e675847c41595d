//! Model calls, against a fake CLI process.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::assert_has;
use crate::support::{
    Sandbox, Session, in_repository, is_running, read, wait_for, wait_until, write,
};

/// A CLI that ignores SIGTERM and has a child that does too.
const STUBBORN: &str =
    "trap '' TERM; sleep 600 & echo $! >\"$call/child\"; hold; answer 'ANSWER: Late'";

fn title(sandbox: &Sandbox, block: &str) -> Value {
    sandbox.call("task.title", json!({"block": block}))
}

/// The pids of the first call and of its child.
fn first_family(sandbox: &Sandbox) -> [u32; 2] {
    wait_for("a call with a child", || {
        let call = sandbox.calls().into_iter().next()?;
        Some([call.pid, read(call.folder.join("child")).trim().parse().ok()?])
    })
}

fn replay(sandbox: &Sandbox, result: &str, exit: u8) {
    sandbox.script(
        "script",
        &format!(
            "cat '{}'; exit {exit}",
            in_repository(&format!("tests/fixtures/results/{result}.json")).display()
        ),
    );
}

#[test]
fn a_call_is_isolated_and_accounted_for() {
    let mut sandbox = Sandbox::new("log.format = 'json'");
    for name in ["CLAUDECODE", "TMUX_PANE", "CLAUDE_CODE_USE_BEDROCK"] {
        sandbox.set_env(name, "1");
    }
    sandbox.start();
    sandbox.hosted("b");
    assert_eq!(
        title(&sandbox, "b"),
        json!({"outcome": "accepted", "text": "Made for title", "tokens": {"input": 100, "output": 10}})
    );
    assert_eq!(sandbox.block("b")["title_source"], "model");
    let call = &sandbox.calls()[0];
    assert_has!(
        call.args.join(" "),
        "--safe-mode --tools  --strict-mcp-config --setting-sources user --no-session-persistence --disable-slash-commands"
    );
    assert_has!(call.prompt, "[user] Fix the refund rounding");
    assert_eq!(call.env["CLAUDE_CODE_DISABLE_FILE_MENTIONS"], "1");
    assert!(
        call.env.contains_key("CLAUDE_CODE_USE_BEDROCK")
            && !call.env.contains_key("CLAUDECODE")
            && !call.env.contains_key("TMUX_PANE")
    );
    assert_eq!(std::fs::read_dir(&call.env["PWD"]).unwrap().count(), 0);
    assert_eq!(sandbox.status()["today"], json!({"calls": 1, "tokens": 110, "usd": 0.001}));
    let logged: Vec<Value> =
        sandbox.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(logged.iter().any(|line| line["outcome"] == "accepted"
        && line["span"]["name"] == "call"
        && line["input_tokens"] == 100));
    assert!(!sandbox.log().contains("refund"));
}

#[test]
fn a_superseded_calls_whole_group_ends_and_old_generations_are_refused() {
    let sandbox = Sandbox::started("model.interactive_slots = 1");
    sandbox.hosted("b");
    sandbox.script("script", STUBBORN);
    let older = sandbox.begin("task.title", json!({"block": "b", "generation": 1}));
    let family = first_family(&sandbox);
    std::fs::remove_file(sandbox.path("fake/script")).unwrap();
    let generation = |number: Value| {
        sandbox.call("task.title", json!({"block": "b", "generation": number}))["outcome"].clone()
    };
    assert_eq!(generation(2.into()), "accepted");
    assert_eq!(family.map(is_running), [false, false]);
    assert_eq!(older.join().unwrap()["outcome"], "superseded");
    assert_eq!(
        [2.into(), 1.into(), Value::Null, 2.into()].map(generation),
        ["superseded", "superseded", "accepted", "superseded"]
    );
    sandbox.call("block.open", json!({"block": "b"}));
    assert_eq!(generation(1.into()), "accepted");
}

#[test]
fn slots_are_never_exceeded() {
    let sandbox = Sandbox::started("model.interactive_slots = 3");
    sandbox.script("script", "mkdir -p $here/in; touch $here/in/$$; ls $here/in | wc -l >>$here/counts; hold; rm $here/in/$$; answer 'ANSWER: A title'");
    let calls: Vec<_> = (0..12)
        .map(|number| {
            sandbox.begin("task.title", json!({"block": sandbox.hosted(&format!("b{number}")).id}))
        })
        .collect();
    wait_until("a queue", || {
        sandbox.status()["queue"] == json!({"running": 3, "waiting": 9})
            && read(sandbox.path("fake/counts")).lines().count() == 3
    });
    write(&sandbox.path("fake/go"), "");
    assert!(calls.into_iter().all(|call| call.join().unwrap()["outcome"] == "accepted"));
    assert_eq!(
        read(sandbox.path("fake/counts")).lines().map(|count| count.parse::<u8>().unwrap()).max(),
        Some(3)
    );
}

#[test]
fn a_backlog_never_delays_what_a_person_asks_for() {
    let sandbox = Sandbox::started("sweep.interval = '50ms'");
    sandbox.script("script.recovered_title", "hold");
    for number in 0..4 {
        sandbox.hosted(&format!("b{number}"));
    }
    wait_until("a backlog", || sandbox.status()["queue"] == json!({"running": 2, "waiting": 2}));
    assert_eq!(title(&sandbox, "b3")["outcome"], "accepted");
}

#[test]
fn no_call_outlives_the_sidecar_or_its_block() {
    for ending in [Some(Signal::KILL), Some(Signal::TERM), Some(Signal::INT), None] {
        let mut sandbox = Sandbox::started("");
        sandbox.hosted("b");
        sandbox.script("script", STUBBORN);
        sandbox.begin("task.title", json!({"block": "b"}));
        let family = first_family(&sandbox);
        match ending {
            Some(signal) => assert_eq!(sandbox.stop(signal).success(), signal != Signal::KILL),
            None => {
                sandbox.call("block.close", json!({"block": "b"}));
            }
        }
        wait_until("the call to end", || family.map(is_running) == [false, false]);
    }
}

#[test]
fn a_hung_flooding_or_failing_cli_is_contained() {
    let sandbox = Sandbox::started("model.interactive_timeout = '1500ms'");
    sandbox.hosted("b");
    for (script, outcome, reason) in [
        (STUBBORN, "timeout", "did not answer"),
        ("yes", "failed", "more than 1 MiB"),
        ("yes >&2", "failed", "more than 1 MiB"),
        ("echo 'unknown option --safe-mode' >&2; exit 2", "failed", "unknown option --safe-mode"),
        ("answer 'ANSWER: Fine'; exit 1", "failed", "exit status: 1"),
    ] {
        let before = sandbox.calls().len();
        sandbox.script("script", script);
        assert_eq!(title(&sandbox, "b")["outcome"], outcome, "{script}");
        assert_has!(sandbox.status()["problems"], reason);
        assert_eq!(sandbox.calls().len(), before + 1, "it is not tried again with less isolation");
        sandbox.script("script", "sleep 600 & answer 'ANSWER: Not logged in, said the title'");
        assert_eq!(title(&sandbox, "b")["outcome"], "accepted");
    }
    assert!(sandbox.calls().iter().all(|call| !is_running(call.pid)));
    assert_eq!(
        (&sandbox.status()["healthy"], &sandbox.status()["today"]["calls"]),
        (&json!(true), &json!(10))
    );
}

#[test]
fn the_real_clis_results_are_judged_by_their_fields() {
    for (result, exit, outcomes, problem) in [
        ("not-logged-in", 1, ["failed", "failed", "failed", "unavailable"], "not logged in"),
        ("401", 1, ["failed", "failed", "failed", "unavailable"], "HTTP 401"),
        ("500", 1, ["failed", "failed", "failed", "unavailable"], "calls are paused"),
        ("sigint", 0, ["failed", "failed", "failed", "unavailable"], "aborted_streaming"),
        (
            "429-usage-limit",
            1,
            ["failed", "unavailable", "unavailable", "unavailable"],
            "usage limit",
        ),
        ("refusal", 1, ["rejected"; 4], "[]"),
        ("empty", 0, ["rejected"; 4], "[]"),
        ("success", 0, ["rejected"; 4], "[]"),
    ] {
        let sandbox = Sandbox::started("");
        sandbox.hosted("b");
        replay(&sandbox, result, exit);
        assert_eq!(outcomes.map(|_| title(&sandbox, "b")["outcome"].clone()), outcomes, "{result}");
        assert_has!(sandbox.status()["problems"], problem);
    }
}

#[test]
fn the_budget_survives_a_restart() {
    for limit in ["daily_calls = 2", "daily_tokens = 200", "daily_usd = 0.002"] {
        let mut sandbox = Sandbox::started(&format!("model.{limit}"));
        sandbox.hosted("b");
        assert_eq!(title(&sandbox, "b")["outcome"], "accepted");
        sandbox.crash_and_restart();
        assert_eq!(
            [(); 2].map(|()| title(&sandbox, "b")["outcome"].clone()),
            ["accepted", "over_budget"]
        );
        assert_has!(sandbox.status()["problems"], limit.split(' ').next().unwrap());
        assert_eq!(sandbox.calls().len(), 2);
    }
}

#[test]
fn background_work_stops_at_nine_tenths() {
    let sandbox = Sandbox::started("model.daily_calls = 10\nsweep.interval = '50ms'");
    for number in 0..12 {
        sandbox.hosted(&format!("b{number}"));
    }
    wait_until("every try", || {
        sandbox.status()["outcomes"]["recovered_title"] == json!({"accepted": 9, "over_budget": 3})
    });
    assert_eq!(title(&sandbox, "b0")["outcome"], "accepted");
}

#[test]
fn gated_and_empty_requests_start_no_process() {
    let sandbox = Sandbox::started("privacy.exclude = ['~/secret*']\ntasks.narration = 'off'");
    sandbox.hosted("asks").turn("Next", "Which one?");
    sandbox.call("block.open", json!({"block": "blank"}));
    sandbox.session("script").with("entrypoint", "sdk-cli").turn("Run it", "Done.");
    sandbox.session("private").with("cwd", sandbox.path("secrets/app")).turn("Run it", "Done.");
    sandbox.sync();
    for (method, params, outcome) in [
        ("task.suggest", json!({"block": "asks"}), "gated"),
        (
            "task.suggest",
            json!({"block": "blank", "entries": ["[user] Go", "[tool] Bash"]}),
            "gated",
        ),
        ("task.suggest", json!({"block": "blank"}), "empty"),
        ("task.title", json!({"block": "asks", "entries": ["[tool] Bash", "junk", 7]}), "empty"),
        ("task.title", json!({"block": "script"}), "gated"),
        ("task.title", json!({"block": "private", "user_message": "Hello"}), "gated"),
        (
            "task.narrate",
            json!({"block": "asks", "event": "e", "kind": "background_task", "context": "make"}),
            "gated",
        ),
    ] {
        assert_eq!(sandbox.call(method, params.clone())["outcome"], outcome, "{method} {params}");
    }
    for settings in ["model.enabled = false", "model.command = 'absent-cli'"] {
        sandbox.configure(settings);
        sandbox.sync();
        assert_eq!(title(&sandbox, "asks")["outcome"], "unavailable");
    }
    assert_has!(sandbox.status()["problems"], "`absent-cli` was not found");
    assert_eq!((sandbox.calls().len(), sandbox.status()["today"]["calls"].as_u64()), (0, Some(0)));
}

#[test]
fn a_conversation_goes_only_to_the_account_it_came_from() {
    let mut sandbox = Sandbox::new("sources.claude.roots = ['~/.claude', '~/work']");
    sandbox.set_env("CLAUDE_CONFIG_DIR", "/inherited");
    sandbox.start();
    sandbox.session("usual").turn("Hello", "Hi.");
    Session::new("work", &sandbox.path("work/projects/p/work.jsonl"), &sandbox.path("app"))
        .turn("Hello", "Hi.");
    sandbox.hosted("hosted");
    sandbox.call(
        "block.open",
        json!({"block": "hosted", "env": {"CLAUDE_CONFIG_DIR": "/hosts", "MARK": "host-only"}}),
    );
    sandbox.sync();
    for block in ["usual", "work", "hosted"] {
        title(&sandbox, block);
    }
    let folders: Vec<_> =
        sandbox.calls().iter().map(|call| call.env.get("CLAUDE_CONFIG_DIR").cloned()).collect();
    assert_eq!(
        folders,
        [None, Some(sandbox.path("work").display().to_string()), Some("/hosts".into())]
    );
    assert!(sandbox.traces_of("host-only").iter().all(|file| file.ends_with("env")));
    sandbox.crash_and_restart();
    assert_eq!(title(&sandbox, "hosted")["outcome"], "unavailable");
}

#[test]
fn an_inherited_key_is_passed_on_only_when_there_is_no_login() {
    let mut sandbox = Sandbox::new("");
    sandbox.set_env("ANTHROPIC_API_KEY", "dummy");
    sandbox.start();
    sandbox.hosted("b");
    title(&sandbox, "b");
    assert_eq!(sandbox.status()["login"], "the CLI's own login");
    let logged_out = in_repository("tests/fixtures/results/not-logged-in.json");
    sandbox.script(
        "script",
        &format!(
            "[ -n \"$ANTHROPIC_API_KEY\" ] || {{ cat '{}'; exit 1; }}; answer 'ANSWER: Paid'",
            logged_out.display()
        ),
    );
    assert_eq!([(); 2].map(|()| title(&sandbox, "b")["text"].clone()), ["Paid", "Paid"]);
    assert_eq!(
        sandbox
            .calls()
            .iter()
            .map(|call| call.env.contains_key("ANTHROPIC_API_KEY"))
            .collect::<Vec<_>>(),
        [false, false, true, true]
    );
    assert_has!(sandbox.status()["login"], "ANTHROPIC_API_KEY");
}

#[test]
fn the_sidecars_credentials_never_go_to_a_hosts_endpoint() {
    let mut sandbox = Sandbox::new("model.api_key = 'always'");
    for name in ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"] {
        sandbox.set_env(name, "the-sidecars");
    }
    sandbox.start();
    sandbox.hosted("b");
    for env in [json!({"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}), json!({})] {
        sandbox.call("block.open", json!({"block": "b", "env": env}));
        title(&sandbox, "b");
    }
    assert_eq!(
        sandbox
            .calls()
            .iter()
            .map(|call| call.env.values().any(|value| value == "the-sidecars"))
            .collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn a_queued_call_is_withdrawn_when_its_folder_is_excluded() {
    let sandbox = Sandbox::started("model.interactive_slots = 1");
    sandbox.script("script", "hold");
    let calls = ["a", "b"]
        .map(|block| sandbox.begin("task.title", json!({"block": sandbox.hosted(block).id})));
    wait_until("a queue", || {
        sandbox.status()["queue"] == json!({"running": 1, "waiting": 1})
            && sandbox.calls().len() == 1
    });
    sandbox.configure("model.interactive_slots = 1\nprivacy.exclude = ['~/app']");
    sandbox.sync();
    assert_eq!(
        (calls.map(|call| call.join().unwrap()["outcome"].clone()), sandbox.calls().len()),
        ([json!("superseded"), json!("superseded")], 1)
    );
}
