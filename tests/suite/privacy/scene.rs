//! Sessions whose turns are of random kinds, with marks in every part of a turn.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::marks::Kind;
use crate::support::session::{unique, user};
use crate::support::{Sandbox, Seeded, Session, merged, read, succeeded, wait_until};

const SETTINGS: &str = "
log.level = 'trace'
privacy.exclude = ['~/vault']
model = {daily_calls = 5000, daily_usd = 100.0}
tasks = {suggestion = 'always', narration = 'always'}";

/// The fake model repeats every mark that it is shown, so that whatever it writes carries them on.
const REPEAT_MARKS: &str = r##"marks=$(grep -o 'zq[a-z][a-z][a-z]' "$call/prompt" | sort -u | tr '\n' ' ')
if [ "$PANEWISE_TASK" = scribe ]; then answer "# Ledger $marks\\nTopics: ledger, $marks\\n## Outcome\\nThe ledger has $marks"
else answer "ANSWER: Ledger $marks"; fi"##;

/// Titles collapse its white space. The model does not repeat its mark, which is not scrubbed alone.
const SPACED: &str = "zxspc\tand  more";

pub struct Scene {
    pub sandbox: Sandbox,
    /// The first is a host's block, and the others are discovered.
    pub sessions: Vec<Session>,
    random: Seeded,
}

/// What a user or a host might hand to panewise directly.
pub fn mixed_text() -> String {
    format!("ledger zqpub <private>{}</private> zqscr {SPACED}", Kind::Private.mark())
}

/// Puts `text` in each place that a record takes from calls and their results. `name` names a file.
fn write_outcomes(session: &Session, text: &str, name: &str) {
    let finding = format!("It has {text}. {}", "The ledger rounds down. ".repeat(8));
    session.say(&finding).tool("Bash", json!({"command": format!("touch {name}.log")}));
    session.tool("Write", json!({"file_path": format!("{name}.md"), "content": text}));
    session.tool("mcp__ledger", json!({"note": text}));
    let plan = json!({"plan": format!("Plan for {text}")});
    session.result(&session.call("ExitPlanMode", plan.clone()), plan);
    let question = format!("Keep {text}?");
    let asked = json!({"questions": [{"question": question}], "answers": {&question: text}});
    session.result(&session.call("AskUserQuestion", asked.clone()), asked);
    for fields in [json!({"userFeedback": format!("Never {text}")}), json!({})] {
        let call = session.call("Grep", json!({"pattern": format!("{text} {}", unique("n"))}));
        let error = json!({"type": "tool_result", "tool_use_id": call, "is_error": true});
        session.record(merged(&user(json!([error])), &fields));
    }
}

impl Scene {
    pub fn plant(seed: u64) -> Self {
        let mut sandbox = Sandbox::new(SETTINGS);
        sandbox.run(&["setup", "--yes"]);
        sandbox.run(&["stop"]);
        sandbox.configure(SETTINGS);
        sandbox.script("script", REPEAT_MARKS);
        sandbox.start();
        let hosted =
            Session::new("hosted", &sandbox.path("host/hosted.jsonl"), &sandbox.path("app"));
        let sessions = vec![hosted, sandbox.session("one"), sandbox.session("two")];
        let mut scene = Self { sandbox, sessions, random: Seeded(seed) };
        scene.open_hosted_block();

        for index in 0..scene.sessions.len() {
            let mut kinds = vec![
                Kind::Public,
                Kind::Excluded,
                Kind::Hidden,
                Kind::Private,
                Kind::Private,
                Kind::Forgotten,
                Kind::Scrubbed,
            ];
            while !kinds.is_empty() {
                let kind = kinds.swap_remove(scene.random.below(kinds.len() as u64) as usize);
                scene.write_turn(index, kind);
            }
        }
        // A session's first turn and its last are the ones that titles and views show.
        for (id, kind) in [("forgotten", Kind::Forgotten), ("excluded", Kind::Excluded)] {
            scene.sessions.push(scene.sandbox.session(id));
            scene.write_turn(scene.sessions.len() - 1, kind);
        }
        scene.write_turn(0, Kind::Scrubbed);
        scene.write_turn(0, Kind::Forgotten);
        scene.settle();
        scene
    }

    fn write_turn(&mut self, index: usize, kind: Kind) {
        let mut session = self.sessions[index].clone();
        let text = match kind {
            Kind::Private => {
                let forms = [
                    "<private>zqprv</private>",
                    "`a` <private>zqprv</private> `b`",
                    "<private>\nzqprv\n</private>",
                ];
                format!("zqpub {}", self.random.pick(&forms))
            }
            Kind::Scrubbed => format!("zqpub zqscr {SPACED}"),
            _ => kind.mark().to_owned(),
        };
        let mut prompt = format!("Fix the ledger {text} {}", unique("case "));
        if kind != Kind::Hidden && self.random.below(2) == 0 {
            prompt += &format!(" <pasted_content id=1>{text}</pasted_content>");
        }
        if kind == Kind::Excluded {
            session = session.with("cwd", self.sandbox.path("vault"));
        } else if kind == Kind::Hidden && index == 0 {
            self.sandbox
                .call("block.input", json!({"block": session.id, "text": prompt, "hidden": true}));
        } else if kind == Kind::Hidden {
            prompt = format!(
                "<system-reminder>\nYour memory was reinjected because your working context was just reset.\n{prompt}</system-reminder>"
            );
        }
        session.user(prompt).say(&format!("Reading the ledger for {text}."));
        if kind == Kind::Private {
            session.say("This is <private>zqprv").say("and zqprv</private> is over.");
        }
        session.record(json!({"type": "ai-title", "aiTitle": format!("Ledger {text}")}));
        session.tool("Bash", json!({"command": format!("grep {text} ledger.py")}));
        let name = if matches!(kind, Kind::Private | Kind::Scrubbed) {
            Kind::Public.mark()
        } else {
            kind.mark()
        };
        session.tool(
            "Edit",
            json!({"file_path": format!("src/{name}.py"), "new_string": "y".repeat(3000)}),
        );
        write_outcomes(&session, &text, name);
        let id = unique("a");
        let call = session.call("Agent", json!({"description": format!("Check {text}"), "prompt": format!("Check the ledger {text}")}));
        session
            .subagent(&format!("subagents/agent-{id}.jsonl"), &format!("Check the ledger {text}"));
        session.result(&call, json!({"status": "completed", "agentId": id}));
        session.finish(&format!("The ledger has {text} now."));
        if self.random.below(2) == 0 {
            self.sandbox.sync();
        }
    }

    fn open_hosted_block(&self) {
        let session = &self.sessions[0];
        self.sandbox.call("block.open", json!({"block": session.id, "transcript": session.path}));
    }

    /// Waits until every turn is recorded, and no call is queued or running.
    pub fn settle(&self) {
        self.sandbox.sync();
        wait_until("the model's work to end", || {
            let status = self.sandbox.status();
            let is_idle = status["queue"].as_object().unwrap().values().all(|count| count == 0);
            is_idle && status["summaries_waiting"] == 0
        });
    }

    /// Forgets and scrubs, as a user would. What the model was sent before cannot be taken back.
    pub fn erase(&self) {
        self.settle();
        fs::remove_dir_all(self.sandbox.path("fake/calls")).unwrap();
        for file in self.sandbox.turn_files() {
            let content = read(&file);
            if content.contains(&format!("Fix the ledger {}", Kind::Forgotten.mark())) {
                let id = content.lines().find_map(|line| line.strip_prefix("id: ")).unwrap();
                self.sandbox.run(&["memory", "forget", id.trim_matches('"')]);
                // A call that began between two of these commands was still allowed the later turn.
                self.settle();
            }
        }
        succeeded(
            self.sandbox
                .feed(&["memory", "scrub"], format!("{SPACED}\n{}\n", Kind::Scrubbed.mark())),
        );
        self.settle();
        let _ = fs::remove_dir_all(self.sandbox.path("fake/calls"));
    }

    /// More turns, so that what was erased comes up again in whatever is made from now on.
    pub fn go_on(&mut self) {
        self.write_turn(0, Kind::Public);
        self.write_turn(1, Kind::Scrubbed);
        self.settle();
    }

    pub fn restart(&mut self) {
        self.sandbox.start();
        self.open_hosted_block();
        self.settle();
    }

    pub fn is_running(&self) -> bool {
        self.sandbox.try_call("status", json!({})).is_ok()
    }

    pub fn is_transcript(&self, file: &Path) -> bool {
        [".claude/projects", "host"]
            .iter()
            .any(|folder| file.starts_with(self.sandbox.path(folder)))
    }
}
