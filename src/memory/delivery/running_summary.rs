//! Where a conversation stands, from its turn records and its transcript's tail, with no model call.

use std::collections::VecDeque;

use anyhow::Result;

use crate::conversation::closing_question;
use crate::conversation::turn::{Trigger, Turn, Turns};
use crate::memory::capture::scribe;
use crate::memory::files::document::{self, Document};
use crate::memory::files::record::{self, REQUEST, RESPONSE};
use crate::memory::search::browse;
use crate::memory::{Memory, index};
use crate::settings::Settings;
use crate::store::Store;
use crate::transcript::{self, Head, Kind, Location, Reader, Start, Transcript};
use crate::{redact, text};

const LONGEST: usize = 6000;
const TAIL_BYTES: u64 = 8 << 20;
const TURNS_READ: usize = 200;
const PREFERENCES_CHARS: usize = 1200;

/// `None` if the conversation has nothing in it yet.
pub fn of_session(
    memory: &Memory,
    store: &Store,
    settings: &crate::policy::Policy,
    agent: &str,
    session: Option<&str>,
    transcript: Option<&Location>,
) -> Result<Option<String>> {
    let Tail { finished: tail, in_progress, session: named, undone } =
        match transcript.map(crate::sources::reading::open) {
            Some(Ok(transcript)) => read_tail(&transcript, store, settings, agent)?,
            Some(Err(error)) if !transcript::is_missing(&error) => return Err(error),
            _ => Default::default(),
        };
    let mut entries = match named.as_deref().or(session) {
        Some(session) => index::with(memory, |index| browse::turns_in(index, agent, session))?
            .into_iter()
            .filter(|entry| entry.session.as_deref() == Some(session))
            .collect(),
        None => Vec::new(),
    };
    // The first turn holds the goal.
    entries.drain(
        entries.len().min(1)..entries.len().saturating_sub(TURNS_READ).max(entries.len().min(1)),
    );
    let mut turns: Vec<Document> = entries
        .iter()
        .filter_map(|entry| {
            Some(Document::parse(&redact::redact(&memory.text(entry.relative_path()).ok()?)))
        })
        .collect();
    turns.retain(|turn| in_progress.as_ref().is_none_or(|open| open.get("id") != turn.get("id")));
    for turn in tail {
        let is_forgotten = store
            .ledger_entry(turn.get("id").unwrap_or_default())?
            .is_some_and(|entry| entry.path.is_none());
        if !is_forgotten && turns.iter().all(|known| known.get("id") != turn.get("id")) {
            turns.push(turn);
        }
    }
    turns.retain(|turn| !undone.iter().any(|id| turn.get("id") == Some(id)));
    turns.sort_by(|a, b| a.get("created").cmp(&b.get("created")));
    Ok(write(&turns, in_progress.as_ref()))
}

/// The turns at a transcript's end, as plain records.
#[derive(Default)]
struct Tail {
    finished: VecDeque<Document>,
    in_progress: Option<Document>,
    session: Option<String>,
    /// The ids of turns that the user has taken back.
    undone: Vec<String>,
}

fn read_tail(
    transcript: &Transcript,
    store: &Store,
    settings: &crate::policy::Policy,
    agent: &str,
) -> Result<Tail> {
    let Some(head) = crate::sources::reading::head(transcript, None)? else {
        return Ok(Default::default());
    };
    let (provider, mut finished) = (head.format.provider, VecDeque::new());
    let mut turns = Turns::new(provider, head.context_or_stand_in(transcript), None);
    let record = |turn: &Turn| {
        let is_left_out = turn.folders.iter().any(|folder| settings.excludes(folder))
            || (turn.trigger == Trigger::Unknown && !head.format.is_stream());
        (!is_left_out).then(|| record::plain(turn, agent, provider))
    };
    let mut reader = crate::sources::reading::reader(
        transcript,
        &head,
        Start::Within(transcript.stat.size.saturating_sub(TAIL_BYTES)),
    )?;
    let (mut prompted, mut undone) = (Vec::<String>::new(), backtracked(transcript, &head, store)?);
    reader.read(transcript, store, u64::MAX, &mut |event| {
        if let Kind::Rewind { prompts } = event.kind {
            undone.extend(prompted.drain(prompted.len().saturating_sub(prompts)..));
        }
        finished.extend(turns.apply(event, transcript.stat.modified).as_ref().and_then(record));
        let begun =
            turns.latest().filter(|turn| turn.trigger == Trigger::Prompt).map(|turn| &turn.id);
        prompted.extend(
            begun.filter(|id| prompted.last() != Some(id) && !undone.contains(id)).cloned(),
        );
        if finished.len() > TURNS_READ {
            finished.remove(1);
        }
    })?;
    let mut latest = turns.latest().and_then(record);
    let session = turns.latest().and_then(|turn| turn.context.session.clone());
    finished.extend(latest.take_if(|_| turns.is_closed() || turns.is_resting()));
    Ok(Tail { finished, in_progress: latest, session, undone })
}

/// The turns that were left behind in the transcript that this one goes on from.
fn backtracked(transcript: &Transcript, head: &Head, store: &Store) -> Result<Vec<String>> {
    let Some(crate::providers::EarlierPart { transcript, undone_offset: end }) =
        crate::sources::reading::earlier_part(transcript, head)
    else {
        return Ok(Vec::new());
    };
    let (mut turns, mut ids) =
        (Turns::new(head.format.provider, head.context.clone(), None), Vec::new());
    crate::sources::reading::reader(&transcript, head, Start::Within(end.saturating_sub(1)))?
        .read(&transcript, store, TAIL_BYTES, &mut |event| {
            ids.extend(turns.apply(event, transcript.stat.modified).map(|turn| turn.id));
        })?;
    ids.extend(turns.latest().map(|turn| turn.id.clone()));
    Ok(ids)
}

fn part(turn: &Document, heading: &str) -> Option<String> {
    document::section(&turn.body, heading).map(record::unquoted).filter(|text| !text.is_empty())
}

fn brief(text: &str, front: usize, back: usize) -> String {
    text::clip_middle(&text::one_line(text, 40_000), front, back).into_owned()
}

fn write(turns: &[Document], in_progress: Option<&Document>) -> Option<String> {
    let all = || turns.iter().chain(in_progress);
    all().next()?;
    let section = |heading: &str, text: Option<String>| {
        text.filter(|text| !text.is_empty())
            .map(|text| format!("\n\n## {heading}\n\n{text}"))
            .unwrap_or_default()
    };
    let goal = all()
        .filter_map(|turn| part(turn, REQUEST))
        .enumerate()
        .take(5)
        .min_by_key(|(n, request)| (text::word_count(request) < 3, *n));
    let opening = section("Goal", goal.map(|(_, request)| brief(&request, 600, 150)))
        + &section("The developer's preferences", Some(preferences(all())));
    let progress = in_progress.map(|turn| {
        let so_far = [
            ("Files so far", Some(turn.list("files").join(", "))),
            ("Last said", part(turn, RESPONSE)),
        ];
        let so_far: String = so_far
            .iter()
            .filter_map(|(name, text)| {
                Some(format!(
                    "\n{name}: {}",
                    brief(text.as_ref().filter(|text| !text.is_empty())?, 100, 200)
                ))
            })
            .collect();
        brief(
            &part(turn, REQUEST)
                .unwrap_or_else(|| turn.get("title").unwrap_or_default().to_owned()),
            900,
            300,
        ) + &so_far
    });
    let closing =
        section("Open", turns.last().map(open_points)) + &section("Request in progress", progress);
    let room = LONGEST.saturating_sub(opening.chars().count() + closing.chars().count() + 120);
    let summary = format!(
        "# Running summary of this conversation{opening}{}{closing}",
        section("What each turn achieved", Some(achievements(turns, room)))
    );
    Some(text::clip(&summary, LONGEST).into_owned())
}

/// The scribe's list where there is one, else the developer's sentences that lay something down. The newest are kept.
fn preferences<'a>(turns: impl DoubleEndedIterator<Item = &'a Document>) -> String {
    let (mut lines, mut size) = (Vec::<String>::new(), 0);
    for turn in turns.rev() {
        let request = part(turn, REQUEST).unwrap_or_default();
        let stated = part(turn, "Preferences").unwrap_or_else(|| {
            let sentences = request.lines().flat_map(|line| line.split_inclusive(". "));
            sentences
                .filter(|sentence| scribe::settles_something(sentence))
                .take(4)
                .collect::<Vec<_>>()
                .join("\n")
        });
        for line in stated
            .lines()
            .rev()
            .map(|line| format!("- {}", brief(line.trim_start_matches(['-', '*', ' ']), 240, 0)))
        {
            if line.len() > 2
                && !lines.contains(&line)
                && size + line.chars().count() < PREFERENCES_CHARS
            {
                size += line.chars().count() + 1;
                lines.insert(0, line);
            }
        }
    }
    lines.join("\n")
}

/// A line a turn. The more turns there are, the less is said of each; then the oldest are left out.
fn achievements(turns: &[Document], room: usize) -> String {
    let each = (room / turns.len().max(1)).clamp(170, 700) - 110;
    let line = |turn: &Document| {
        let ending = turn
            .get("ending")
            .filter(|ending| !matches!(*ending, "statement" | "assistant_asked"))
            .map(|ending| format!(" ({ending})"));
        let outcome = part(turn, "Outcome").or_else(|| part(turn, RESPONSE)).unwrap_or_default();
        format!(
            "- {}{} → {}",
            text::clip(turn.get("title").unwrap_or_default(), 80),
            ending.unwrap_or_default(),
            brief(&outcome, each * 2 / 3, each / 3)
        )
    };
    let mut size = 0;
    let fits = |line: &String| {
        size += line.chars().count() + 1;
        size <= room
    };
    let mut lines: Vec<String> = turns.iter().rev().map(line).take_while(fits).collect();
    lines.extend(
        (lines.len() < turns.len())
            .then(|| "- Earlier turns are left out; memory_map lists them.".into()),
    );
    lines.reverse();
    lines.join("\n")
}

fn open_points(last: &Document) -> String {
    let cut_short = matches!(
        last.get("ending"),
        Some("interrupted" | "failed" | "mid_tool" | "user_last" | "asked_user")
    );
    let unfinished =
        cut_short.then(|| format!("Not finished: {}", last.get("title").unwrap_or_default()));
    let asked = part(last, RESPONSE)
        .and_then(|response| closing_question(&response))
        .map(|question| format!("The agent asked: {question}"));
    let listed = ["Open", "Next"].iter().filter_map(|heading| part(last, heading));
    unfinished
        .into_iter()
        .chain(asked)
        .chain(listed)
        .take(3)
        .map(|point| format!("- {}", brief(&point, 250, 0)))
        .collect::<Vec<_>>()
        .join("\n")
}
