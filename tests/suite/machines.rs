//! Other machines, which here are other homes.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::answering::{Scene, decision_of};
use crate::assert_has;
use crate::mcp::Server;
use crate::support::{Running, Sandbox, is_running, read, signal, succeeded, wait_for, wait_until};

const QUIET: &str = "model.enabled = false\n";

fn wait_for_machine(sandbox: &Sandbox, name: &str, state: &str) -> Value {
    wait_for(&format!("{name} to be {state}"), || {
        let machines = sandbox.status()["machines"].take();
        machines.as_array()?.iter().find(|it| it["name"] == name && it["state"] == state).cloned()
    })
}

fn ids(sandbox: &Sandbox) -> Vec<String> {
    let mut ids: Vec<_> =
        sandbox.blocks().iter().map(|it| it["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

fn script_machine(name: &str, script: &str) -> String {
    format!("machines.{name}.command = {}\n", json!(["sh", "-c", script]))
}

#[test]
fn a_wait_there_is_listed_told_and_answered_from_here() {
    let there = Scene::new(QUIET);
    let mut here = Sandbox::new("");
    let notify = json!(["sh", "-c", format!("cat >>{}", here.path("told").display())]);
    let machine = there.sandbox.as_machine("box", "printf 'Welcome\\nto the box'");
    here.configure(&format!("{QUIET}{machine}notify.command = {notify}"));
    here.start();
    here.wait_for_block(json!({"id": "box:s", "machine": "box", "state": "working", "pid": null}));
    assert_eq!(here.status()["blocks"], 1);

    let (hook, wait) = there.ask("Bash", &json!({"command": "make deploy"}));
    here.wait_for_block(json!({"id": "box:s", "wait": wait}));
    assert_has!(here.run(&["ls"]), "box:s");
    assert_has!(here.run(&["show", "s"]), "make deploy");
    wait_until("the notification", || read(here.path("told")).contains("on box needs permission"));
    assert_has!(here.fail(&["send", "box:s", "Go on"]), "on box: that block is at a dialog");
    assert_has!(here.fail(&["handoff", "box:s"]), "run this command there");
    here.run(&["answer", "box:s", "--allow"]);
    assert_eq!(decision_of(hook)["behavior"], "allow");

    let renamed = here.call("block.rename", json!({"block": "box:s", "title": "Deploying"}));
    assert_eq!([&renamed["id"], &renamed["title"]], ["box:s", "Deploying"]);
    assert_has!(here.call("block.activity", json!({"block": "box:s"})).to_string(), "Migrate");
    assert!(!Server::start(&here).tool("panes", json!({})).unwrap().contains("Deploying"));
}

#[test]
fn a_machine_that_freezes_or_stops_goes_stale_and_comes_back() {
    let mut there = Scene::new(QUIET);
    let here = Sandbox::started(&there.sandbox.as_machine("box", ""));
    let (hook, wait) = there.ask("Bash", &json!({"command": "make deploy"}));
    here.wait_for_block(json!({"id": "box:s", "wait": wait}));

    signal(there.sandbox.pid(), Signal::STOP);
    assert_has!(here.fail(&["answer", "box:s", "--allow"]), "nothing was sent");
    let stale = here.wait_for_block(json!({"id": "box:s", "stale": true}));
    assert_eq!(stale["wait"]["answerable"], false);
    assert_has!(here.run(&["status"]), "box cannot be reached");
    assert_has!(here.run(&["ls"]), "stale");
    assert_has!(here.fail(&["answer", "box:s", "--allow"]), "box cannot be reached");
    signal(there.sandbox.pid(), Signal::CONT);
    here.wait_for_block(json!({"id": "box:s", "stale": false, "wait": wait}));
    assert_eq!(here.status()["problems"], json!([]));
    here.run(&["answer", "box:s", "--deny"]);
    assert_eq!(decision_of(hook)["behavior"], "deny");

    there.sandbox.stop(Signal::TERM);
    wait_until("the reason", || here.run(&["status"]).contains("the sidecar is not running"));
    here.configure("");
    here.sync();
    wait_until("its blocks to go", || here.blocks().is_empty());
    assert_eq!(here.status()["problems"], json!([]));
}

#[test]
fn machines_that_list_each_other_and_themselves_show_each_block_once() {
    let sandboxes = ["one", "two"].map(|name| (name, Sandbox::started(QUIET)));
    let shared: String = sandboxes.iter().map(|(name, it)| it.as_machine(name, "")).collect();
    for (_, sandbox) in &sandboxes {
        sandbox.configure(&format!("{QUIET}{shared}"));
        sandbox.sync();
        sandbox.hosted("b");
    }
    let [(_, one), (_, two)] = &sandboxes;
    wait_for_machine(one, "one", "itself");
    one.wait_for_block(json!({"id": "two:b"}));
    one.call("block.rename", json!({"block": "two:b", "title": "There"}));
    one.wait_for_block(json!({"id": "two:b", "title": "There"}));
    two.wait_for_block(json!({"id": "one:b"}));
    assert_eq!([ids(one), ids(two)], [["b", "two:b"], ["b", "one:b"]]);
    assert_eq!(one.json(&["show", "b"])["machine"], Value::Null);
    assert_eq!(
        one.call("block.list", json!({"local": true}))["blocks"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn bad_machines_are_named_delay_nothing_and_leave_no_process() {
    let there = Sandbox::started(QUIET);
    there.hosted("b");
    there.wait_for_turns(1);
    let settings = [
        QUIET.to_owned(),
        there.as_machine("good", ""),
        script_machine("silent", "echo $$ >~/silent; exec sleep 600"),
        script_machine("asks", "read -r password </dev/tty || exit 255"),
        script_machine("endless", "exec cat /dev/zero"),
        script_machine("old", "echo \"error: unrecognized subcommand 'bridge'\" >&2; exit 2"),
        script_machine(
            "later",
            r#"echo '{"id":1,"result":{"version":"9.0.0","protocol":2}}'; sleep 600"#,
        ),
        "machines.absent.command = ['no-such-program']".into(),
    ];
    let mut here = Sandbox::started(&settings.concat());
    here.wait_for_block(json!({"id": "good:b"}));
    for (name, reason) in [
        ("asks", "tty"),
        ("endless", "over 8 MiB"),
        ("old", "upgrade panewise there"),
        ("later", "runs 9.0.0"),
        ("absent", "`no-such-program` is not installed"),
    ] {
        assert_has!(wait_for_machine(&here, name, "down")["error"].to_string(), reason);
    }

    let found = here.command(&["recall", "refund", "--everywhere", "--json"]).output().unwrap();
    assert_has!(String::from_utf8_lossy(&found.stderr), "Not searched: silent");
    let hits = serde_json::from_str::<Value>(&succeeded(found)).unwrap()["hits"].take();
    assert_eq!([&hits[0]["machine"], &hits[0]["title"]], ["good", "Fix the refund rounding"]);
    assert!(here.recall(&["refund"]).is_empty());

    let silent = wait_for("its pid", || read(here.path("silent")).trim().parse().ok());
    here.stop(Signal::KILL);
    wait_until("the command to end", || !is_running(silent));
}

#[test]
fn the_bridge_answers_a_pipe_and_ends_with_a_subscribers_input() {
    let sandbox = Sandbox::started(QUIET);
    let request = |method: &str| json!({"jsonrpc": "2.0", "id": 1, "method": method}).to_string();
    assert_has!(succeeded(sandbox.feed(&["bridge"], request("status"))), "\"protocol\":1");

    let mut command = sandbox.command(&["bridge"]);
    let mut bridge = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(bridge.0.stdout.take().unwrap()).lines();
    writeln!(bridge.0.stdin.as_mut().unwrap(), "{}", request("events.subscribe")).unwrap();
    assert_has!(lines.next().unwrap().unwrap(), "result");
    drop(bridge.0.stdin.take());
    wait_until("its end", || bridge.0.try_wait().unwrap().is_some_and(|status| status.success()));
}

#[cfg(debug_assertions)]
#[test]
fn the_links_are_made_again_after_a_panic() {
    let there = Sandbox::started(QUIET);
    let here = Sandbox::started(&there.as_machine("box", ""));
    wait_for_machine(&here, "box", "connected");
    here.call("fault.panic", json!({"actor": "Machines"}));
    there.hosted("b");
    here.wait_for_block(json!({"id": "box:b"}));
}
