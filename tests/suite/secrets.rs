//! Made-up secrets reach nothing, and look-alikes are left alone.

use std::path::PathBuf;

use serde_json::json;

use crate::assert_has;
use crate::support::{Sandbox, succeeded, wait_until};

/// `@@` stands for 36 random-looking characters and `^^` for 16 capitals, so that no scanner takes this file for a leak.
const SECRETS: &[&str] = &[
    "sk-ant-api03-@@",
    "sk-proj-@@",
    "sk-@@",
    "sk_live_@@",
    "rk_test_@@",
    "whsec_@@",
    "ghp_@@",
    "gho_@@",
    "github_pat_11AB_@@",
    "glpat-@@",
    "AKIA^^",
    "ASIA^^",
    "AIza@@",
    "ya29.@@",
    "GOCSPX-@@",
    "xoxb-1234-@@",
    "xapp-1-@@",
    "https://hooks.slack.com/services/T0/B0/@@",
    "https://discord.com/api/webhooks/123/@@",
    "123456789:AA@@",
    "SG.@@.@@",
    "npm_@@",
    "hf_@@",
    "pypi-Ag@@",
    "dop_v1_@@",
    "hvs.@@",
    "AGE-SECRET-KEY-1@@",
    "eyJhbGciOiJIUzI1NiJ9.eyJ@@.@@",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n@@\n@@\n-----END OPENSSH PRIVATE KEY-----",
    "-----BEGIN RSA PRIVATE KEY-----\n@@\n@@",
    "postgres://app:@@@db:5432/x",
    "redis://:@@@cache",
    "https://me:a/@@@example.com",
    "Server=db;User Id=sa;Password=@@;Encrypt=true",
    "Driver=x;PWD=@@;",
    "AccountName=a;AccountKey=@@==;",
    "root:@@@tcp(db)/x",
    "Authorization: Bearer @@",
    "curl -H 'Authorization: Basic @@=='",
    "Proxy-Authorization: @@",
    "X-Api-Key: @@",
    "Cookie: theme=dark; session=@@",
    "Set-Cookie: sid=@@; HttpOnly",
    "https://s3.example.com/a?X-Amz-Expires=60&X-Amz-Signature=@@",
    "https://blob.example.com/a?sv=1&sig=@@",
    "https://example.com/?access_token=@@&a=1",
    "export API_TOKEN=@@",
    "DB_PASSWORD=\"two words @@\"",
    "AWS_SECRET_ACCESS_KEY='@@'",
    "STRIPE_KEY=@@",
    "PGPASSWORD=@@ psql",
    "$env:GH_TOKEN = \"@@\"",
    "//registry/:_authToken=@@",
    "{\"client_secret\": \"@@\"}",
    "{'apiKey':'@@'}",
    "password: @@",
    "db:\n  passphrase: some words @@",
    "private_key: |\n  @@\n  @@",
    "api_key = \"@@\"",
    "secret = '''\n@@\n'''",
    "deploy --token @@",
    "deploy --db-password=@@",
    "curl -u admin:@@ https://example.com",
    "mysql -u root -p@@",
    "<private>my address is @@</private>",
    "API_KEY: str = \"@@\"",
    "aws configure set aws_secret_access_key @@",
    "ENV API_TOKEN @@",
    "API_TOKEN ?= @@",
    "password:\n  @@",
    "run --password \\\n  @@",
    "- name: DB_PASSWORD\n  value: @@",
    "[\"--password\", \"@@\"]",
    "docker login -u me -p @@",
    "DB_PASSWORD='$^^'",
    "postgres://app:1a/@@@db",
    "Cookie: a=\"x\"; sid=\"@@\"",
    "Server=db;Password=a @@;",
    "secret: 'it''s-@@'",
    "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n@@",
];

const LOOK_ALIKES: &[&str] = &[
    "commit 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b",
    "id e85f88fe-e456-4990-9fdf-999fca99ed54",
    "export API_TOKEN=$API_TOKEN",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "PASSWORD=\"${DB_PASSWORD}\"",
    "Authorization: Bearer $TOKEN",
    "postgres://app:$PASSWORD@db/x",
    "The token expires after an hour, so refresh the token first.",
    "Check the token: it may have expired.",
    "max_tokens=4096",
    "\"input_tokens\": 534",
    "tokenizer = porter",
    "password_file=/run/secrets/db",
    "let token = next_token();",
    "fn login(password: &str, token: String)",
    "if token == expected",
    "https://example.com:8080/a?page=2",
    "git@github.com:dev/ledger.git",
    "sk-learn-compatible-estimators-guide",
    "the task-notification-handler-for-subagents",
    "PRIMARY_KEY=id",
    "PWD=/home/dev",
    "-----BEGIN PUBLIC KEY-----",
    "Authorization: required for all routes",
    "use --password-stdin instead",
    "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "api_key=<your key>",
    "key: value",
    "3 tests pass: 12ms",
];

fn filled(number: usize, template: &str) -> String {
    template
        .replace("@@", &format!("Zq7xLeak{number:02}Wv3Kd9Rt5Hn2Bm8Gc4Fj6Py1Ls"))
        .replace("^^", &format!("ZQ7XLEAK{number:02}WV3KD9"))
}

#[test]
fn no_secret_reaches_a_call_a_file_the_index_an_event_or_a_log() {
    let sandbox = Sandbox::started(
        "log.level = 'trace'\ntasks = {scribe = 'always'}\nmodel.background_slots = 5",
    );
    sandbox.script(
        "script.scribe",
        &format!(r"answer '# Title\nTopics: a\n## Outcome\n{}'", filled(0, "ghp_@@")),
    );
    let events = sandbox.subscribe();
    assert!(SECRETS.len() >= 40);
    for (number, template) in SECRETS.iter().enumerate() {
        let secret = filled(number, template);
        let session = sandbox.session(&format!("s{number}"));
        let input = json!({"command": secret, "env": {"api_keys": [filled(number, "@@")]}, "args": ["--token", filled(number, "@@")]});
        let call = session.user(secret.as_str()).call("Bash", input);
        // A block shows a call for as long as it has no result.
        sandbox.sync();
        session.result(&call, json!({})).finish(&format!("Used\n{secret}"));
        succeeded(
            sandbox.feed(&["memory", "add", &format!("n{number}")], format!("Note\n{secret}")),
        );
        sandbox.sync();
        sandbox.call(
            "task.title",
            json!({"block": session.id, "user_message": format!("Use\n{secret}")}),
        );
        sandbox.call("task.suggest", json!({"block": session.id}));
        assert_eq!(sandbox.traces_of("zq7xleak"), Vec::<PathBuf>::new(), "{template}");
    }
    wait_until("every summary", || {
        sandbox.turns().concat().matches("summary: model").count() == SECRETS.len()
    });
    assert_eq!(sandbox.traces_of("zq7xleak"), Vec::<PathBuf>::new());
    let mut leaks = Vec::from_iter(events.all().iter().map(|event| json!(event).to_string()));
    leaks.retain(|event| event.to_lowercase().contains("zq7xleak"));
    assert_eq!(leaks, [""; 0]);
}

#[test]
fn look_alikes_are_left_alone() {
    let sandbox = Sandbox::new("");
    let note = LOOK_ALIKES.join("\n") + "\n";
    succeeded(sandbox.feed(&["memory", "add", "plain"], &note));
    for (shown, written) in sandbox.run(&["memory", "show", "plain"]).lines().zip(LOOK_ALIKES) {
        assert_eq!(shown, *written);
    }
    assert_eq!(sandbox.run(&["memory", "show", "plain"]), note);
}

#[test]
fn scrubbing_masks_a_text_everywhere_and_from_then_on() {
    let mut sandbox = Sandbox::started("tasks.scribe = 'always'\nmodel.daily_calls = 0");
    let session = sandbox.session("first");
    session
        .user("Open with plughxyzzy")
        .tool("Bash", json!({"command": "echo plughxyzzy"}))
        .finish("Opened.");
    session.turn(&format!("{}plughxyzzy is cut off in the title", "a ".repeat(36)), "Done.");
    succeeded(sandbox.feed(&["memory", "add", "door", "--global"], "Say plughxyzzy"));
    sandbox.sync();
    let other = sandbox.session("s");
    std::fs::rename(&session.path, sandbox.path("gone")).unwrap();
    other.turn("Is it plughxyzzy", "Yes.");
    sandbox.sync();
    assert_has!(succeeded(sandbox.feed(&["memory", "scrub"], "plughxyzzy\n")), "in 4 memory files");
    other.turn("Again plughxyzzy", "Done.");
    sandbox.crash_and_restart();
    sandbox.sync();
    let names = format!("{:?}", sandbox.turn_files());
    let traces = sandbox.traces_of("plughx");
    assert!(traces.is_empty() && !names.contains("plughx"), "{traces:?} {names}");
    assert_eq!(sandbox.recall(&["opened"]), ["Open with <redacted>"]);
}

#[test]
fn scrubbing_keeps_a_files_encoding_and_structure() {
    let sandbox = Sandbox::new("");
    let note = sandbox.path("pw/memory/global/n.md");
    crate::support::write(&note, b"\xEF\xBB\xBFcaf\xE9 plain\r\n");
    sandbox.session("s").turn("A plain request", "Done.");
    sandbox.run(&["memory", "import"]);
    succeeded(sandbox.feed(&["memory", "scrub"], "plain"));
    assert_eq!(std::fs::read(note).unwrap(), b"\xEF\xBB\xBFcaf\xE9 <redacted>\r\n");
    for part in ["summary: plain", "<!-- plain record -->", "> A <redacted> request"] {
        assert_has!(sandbox.turns()[0], part);
    }
}

#[test]
fn a_private_passage_spans_messages_and_restarts() {
    let mut sandbox = Sandbox::started("tasks.scribe = 'always'");
    let session = sandbox.session("s");
    session.turn("Refund `a`<private>`plugh` one", "Noted plugh.");
    sandbox.sync();
    session.user("plugh two").tool("Bash", json!({"command": "echo plugh"})).finish("plugh");
    sandbox.sync();
    sandbox.crash_and_restart();
    session.turn("plugh three", "plugh");
    sandbox.sync();
    session.turn("plugh four</private> and close the ticket", "Closed it.");
    sandbox.sync();
    sandbox.call("task.suggest", json!({"block": "s"}));
    assert_has!(sandbox.wait_for_turns(4)[3], "> Closed it.");
    assert_eq!(sandbox.block("s")["last_prompt"], "and close the ticket");
    assert_eq!(sandbox.traces_of("plugh"), Vec::<PathBuf>::new());
}
