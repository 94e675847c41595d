//! What code makes of the scribe's reply: it repairs what it can, rejects the rest, and checks its claims.

use pulldown_cmark::{Event, Parser};

use super::document::{self, Section};
use super::record::PLAIN_RECORD;
use crate::{redact, text};

const LONGEST: usize = 40_000;
const MOST_TOPICS: usize = 6;
const MOST_UNVERIFIED: usize = 20;

#[derive(Debug, PartialEq)]
pub struct Summary {
    pub title: String,
    pub topics: Vec<String>,
    pub markdown: String,
}

impl Summary {
    /// The error says what is wrong with the reply.
    pub fn repair(reply: &str) -> Result<Self, &'static str> {
        let reply = redact::redact(reply).replace(PLAIN_RECORD, "");
        let body = unwrap(&reply).ok_or("has no `# title`")?;
        if body.chars().count() > LONGEST {
            return Err("is too long");
        }
        let outline = document::outline(body);
        let (first, sections) = outline
            .split_first()
            .filter(|(_, sections)| !sections.is_empty())
            .ok_or("has no sections")?;
        let title = text::one_line(&first.heading, 120);
        let listed = body[first.own.clone()]
            .lines()
            .find_map(topics_in)
            .ok_or("has no `Topics:` line under its title")?;
        let topics: Vec<String> = listed
            .split([',', '，', '、', ';'])
            .map(|topic| text::one_line(topic.trim_matches([' ', '.', '`', '*']), 60))
            .filter(|topic| !topic.is_empty())
            .take(MOST_TOPICS)
            .collect();
        if title.is_empty() || topics.is_empty() {
            return Err("has an empty title or no topics");
        }
        let text_of = |section: &Section| {
            let own = &body[section.own.clone()];
            let lines = own
                .lines()
                .skip(if own.starts_with('#') { 1 } else { 2 })
                .filter(|line| topics_in(line).is_none());
            lines.collect::<Vec<_>>().join("\n").trim_matches('\n').to_owned()
        };
        if sections.iter().all(|section| text_of(section).trim().is_empty()) {
            return Err("has only empty sections");
        }
        let mut parts =
            vec![format!("# {title}"), format!("Topics: {}", topics.join(", ")), text_of(first)];
        let mut above: Vec<usize> = Vec::new();
        for section in sections {
            // A heading goes one level below the nearest shallower one, which closes every gap.
            let level = section.level.max(2);
            above.retain(|open| *open < level);
            parts.extend([
                format!("{} {}", "#".repeat(above.len().min(1) + 2), section.heading),
                text_of(section),
            ]);
            above.push(level);
        }
        parts.retain(|part| !part.trim().is_empty());
        let markdown = parts.join("\n\n");
        // An open fence or comment would swallow the plain record below it.
        let is_closed = |ending: &&str| {
            document::outline(&format!("{markdown}{ending}\n\n# end\n"))
                .last()
                .is_some_and(|last| last.heading == "end")
        };
        let ending =
            ["", "\n```", "\n~~~"].into_iter().find(is_closed).ok_or("leaves a block open")?;
        Ok(Self { title, topics, markdown: markdown + ending })
    }

    /// The paths and code spans of the summary that are nowhere in what the scribe was shown.
    pub fn unverified(&self, shown: &str) -> Vec<String> {
        let squash = |text: &str| {
            text.replace("\\n", " ").split_whitespace().collect::<String>().replace('\\', "")
        };
        let shown = squash(shown);
        let mut claims = Vec::new();
        for event in Parser::new(&self.markdown) {
            match event {
                Event::Code(span) => claims.push(span.to_string()),
                Event::Text(prose) => claims.extend(
                    prose
                        .split_whitespace()
                        .map(bare_word)
                        .filter(|word| is_path(word))
                        .map(str::to_owned),
                ),
                _ => {}
            }
        }
        let mut unverified = Vec::new();
        for claim in claims.iter().map(|claim| text::one_line(claim, 2000)) {
            let is_shown = claim.contains(redact::MASK)
                || shown.contains(&squash(claim.trim_end_matches("()")));
            if !is_shown && !unverified.contains(&claim) && unverified.len() < MOST_UNVERIFIED {
                unverified.push(claim);
            }
        }
        unverified
    }
}

/// From the title on, without a preamble or a fence that was opened before it.
fn unwrap(reply: &str) -> Option<&str> {
    let start = if reply.starts_with("# ") { 0 } else { reply.find("\n# ")? + 1 };
    let (preamble, body) = reply.split_at(start);
    let is_fenced =
        preamble.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1;
    Some(body.rfind("\n```").filter(|_| is_fenced).map_or(body, |end| &body[..end]).trim_end())
}

fn topics_in(line: &str) -> Option<&str> {
    line.trim_start_matches('*')
        .strip_prefix("Topics")?
        .trim_start_matches('*')
        .strip_prefix([':', '：'])
}

fn bare_word(word: &str) -> &str {
    word.trim_start_matches(['(', '"', '\''])
        .trim_end_matches(['.', ',', ';', ':', ')', '"', '\'', '!', '?'])
}

/// `src/main.rs`, `ledger.py` and `/etc/hosts`; not `and/or`, `e.g` or `1.5`.
fn is_path(word: &str) -> bool {
    let has_extension = word.rsplit_once('.').is_some_and(|(stem, extension)| {
        stem.len() > 1
            && (2..=5).contains(&extension.len())
            && extension.chars().all(|c| c.is_ascii_lowercase())
    });
    let is_rooted = ["/", "./", "~/"].iter().any(|root| word.starts_with(root));
    has_extension || (is_rooted && word.len() > 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "# Refund rounding\n\nTopics: refunds, rounding, cents\n\n## Outcome\n\nChanged.\n\n### Tests\n\n```\n# not a heading\n```";

    #[test]
    fn a_fence_a_preamble_and_a_skipped_level_are_repaired() {
        for reply in [
            GOOD.to_owned(),
            format!("Here is the summary:\n\n```markdown\n{GOOD}\n```\nAnything else?"),
            GOOD.replace("### Tests", "##### Tests").replace("## Outcome", "### Outcome"),
            GOOD.replace("## Outcome", "# Outcome")
                .replace("Topics:", "**Topics:**")
                .replace("Changed.", "Changed.\nTopics: more"),
            GOOD.trim_end_matches("\n```").to_owned(),
        ] {
            assert_eq!(Summary::repair(&reply).unwrap().markdown, GOOD, "{reply}");
        }
    }

    #[test]
    fn a_reply_with_no_valid_shape_is_rejected() {
        for reply in [
            "",
            "I cannot help.",
            "# Title\n\n## Outcome\nDone",
            "# Title\nTopics: a\ntext",
            "# Title\nTopics: a\n## Outcome",
            "# T\nTopics: a\n## O\n<!-- open",
        ] {
            assert!(Summary::repair(reply).is_err(), "{reply}");
        }
    }

    #[test]
    fn what_the_scribe_was_not_shown_is_flagged() {
        let summary = Summary::repair(&GOOD.replace("Changed.", "Changed `refund()` and/or `tax()` in src/ledger.py, src/tax.py; ran `echo \"a\"`, e.g. twice.")).unwrap();
        assert_eq!(
            summary.unverified(
                r#"Edit {"file":"/app/src/ledger.py","new":"def refund(x)"} Bash "echo \"a\"""#
            ),
            ["tax()", "src/tax.py"]
        );
    }
}
