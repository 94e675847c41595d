//! Tells the user of a block by the ways that need no host: their own command, and the desktop.

use jiff::Timestamp;
use serde_json::json;

use super::notify_command::{Invocation, NotifyCommands};
use crate::block::wording;
use crate::protocol::{Block, State, WaitingFor};
use crate::settings::Notify;
use crate::{clock, disk, program, text};

const MAX_NAME_CHARS: usize = 60;
const MAX_LINE_CHARS: usize = 400;
/// The text is an argument of the script, and never a part of it.
const APPLE_SCRIPT: &str =
    "on run argv\ndisplay notification (item 1 of argv) with title \"panewise\"\nend run";

pub struct Notifier {
    commands: NotifyCommands,
    desktop: NotifyCommands,
}

impl Default for Notifier {
    fn default() -> Self {
        Self {
            commands: NotifyCommands::of("notify.command"),
            desktop: NotifyCommands::of("notify.desktop"),
        }
    }
}

impl Notifier {
    pub fn tell(&mut self, block: &Block, settings: &Notify) {
        let line = line(block, clock::now());
        if let Some((program, arguments)) = settings.command.split_first() {
            let mut input = json!(block);
            input["text"] = line.clone().into();
            self.commands.start(Invocation {
                program: program.clone(),
                arguments: arguments.to_vec(),
                input: format!("{input}\n"),
            });
        }
        if settings.desktop {
            match on_desktop(&line) {
                Some(invocation) => self.desktop.start(invocation),
                None => self.desktop.fail("neither notify-send nor osascript is installed"),
            }
        }
    }

    pub fn failures(&mut self) -> Vec<String> {
        self.commands.failure().into_iter().chain(self.desktop.failure()).collect()
    }

    pub fn forget_failures(&mut self) {
        self.commands.forget_failure();
        self.desktop.forget_failure();
    }
}

fn on_desktop(line: &str) -> Option<Invocation> {
    // notify-send reads backslashes as escapes, and the desktop reads markup.
    let escaped =
        line.replace('\\', r"\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let ways = [
        ("osascript", ["-e", APPLE_SCRIPT, "--", line]),
        ("notify-send", ["--app-name=panewise", "--", "panewise", &escaped]),
    ];
    ways.into_iter().find_map(|(name, arguments)| {
        Some(Invocation {
            program: program::find_installed(name)?.to_string_lossy().into_owned(),
            arguments: arguments.map(str::to_owned).into(),
            input: String::new(),
        })
    })
}

/// As in `Refund rounding (ledger) asks: Cents or euros?`.
fn line(block: &Block, now: Timestamp) -> String {
    let mut name = text::one_line(block.title.as_deref().unwrap_or(&block.id), MAX_NAME_CHARS);
    if let Some(folder) = &block.cwd {
        name += &format!(" ({})", text::one_line(disk::name_of(folder), MAX_NAME_CHARS));
    }
    if let Some(machine) = &block.machine {
        name += &format!(" on {machine}");
    }
    let problem = || wording::problem(&block.vitals, now);
    let (news, detail) = match (block.vitals.trouble, block.state, block.waiting_for) {
        (Some(trouble), ..) => (wording::trouble_as_news(trouble), problem()),
        (_, State::Failed, _) => ("failed", problem()),
        (.., Some(WaitingFor::Permission)) => ("needs permission", block.asking.clone()),
        (.., Some(WaitingFor::Question)) => ("asks", block.asking.clone()),
        (_, State::Waiting, _) => ("is waiting", block.asking.clone()),
        _ => ("is done", block.result.clone()),
    };
    let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
    text::one_line(&format!("{name} {news}{detail}"), MAX_LINE_CHARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_has_the_question_the_result_or_the_error() {
        let cases = [
            (json!({"waiting_for": "question", "asking": "Cents?"}), "asks: Cents?"),
            (
                json!({"waiting_for": "permission", "asking": "Bash ls"}),
                "needs permission: Bash ls",
            ),
            (json!({"state": "waiting", "waiting_for": "dialog"}), "is waiting"),
            (json!({"state": "idle", "result": "All pass."}), "is done: All pass."),
            (json!({"state": "failed", "vitals": {"reason": "529"}}), "failed: 529"),
            (
                json!({"state": "failed", "vitals": {"trouble": "limit", "reason": "No quota"}}),
                "has hit a limit: No quota",
            ),
            (
                json!({"vitals": {"trouble": "looping", "reason": "Bash make"}}),
                "is looping: Bash make keeps failing",
            ),
        ];
        for (fields, expected) in cases {
            let mut block: Block = serde_json::from_value(fields).unwrap();
            block.title = Some("Refunds".into());
            block.cwd = Some("/home/dev/led\nger".into());
            assert_eq!(
                line(&block, Timestamp::UNIX_EPOCH),
                format!("Refunds (led ger) {expected}")
            );
        }
    }
}
