//! Properties of reading, over random conversations.

use std::io::Write;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::look_back::{Goal, LookBack};
use crate::conversation::Conversation;
use crate::policy::Policy;
use crate::providers;
use crate::redact::Redactor;
use crate::sources::reading;
use crate::store::Store;
use crate::transcript::hidden::{NoAnnouncements, OPENING, SIGNATURE};
use crate::transcript::{Event, Head, Location, Progress, Start, Transcript};

fn line(number: usize, (kind, text): (u8, String)) -> String {
    let message = |role: &str, content| json!({"type": role, "message": {"content": content}});
    let mut record = match kind {
        0 | 1 => message("user", json!(format!("ask {text}"))),
        2 | 3 => message("assistant", json!([{"type": "text", "text": text}])),
        4 | 5 => message(
            "assistant",
            json!([{"type": "tool_use", "id": "t", "name": if kind == 4 { "Bash" } else { "AskUserQuestion" }}]),
        ),
        6 => message("user", json!([{"type": "tool_result", "tool_use_id": "t"}])),
        7 => message("user", json!("[Request interrupted by user]")),
        8 => message("user", json!(format!("{OPENING}{SIGNATURE}"))),
        9 => message("user", json!("<command-name>/review</command-name>")),
        10 => message("user", json!("<task-notification></task-notification>")),
        11 => json!({"type": "system", "subtype": "turn_duration"}),
        12 => {
            json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": format!("also {text}")}})
        }
        13 => json!({"type": "progress", "data": text.repeat(20)}),
        _ => return format!("{{\"type\":\"user\0{text}\n"),
    };
    record["uuid"] = format!("u{number}").into();
    format!("{record}\n")
}

fn transcripts() -> impl Strategy<Value = String> {
    let records = prop::collection::vec((0_u8..15, "[a-c é😀?\n]{0,30}"), 0..120);
    records.prop_map(|records| {
        records.into_iter().enumerate().map(|(number, record)| line(number, record)).collect()
    })
}

struct Read {
    events: Vec<Event>,
    skipped_lines: u64,
    transcript: Transcript,
}

/// Appends the pieces one by one, reading after each.
fn read_growing(pieces: &[&[u8]], budget: u64) -> Read {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let location = Location::File(file.path().to_owned());
    let mut transcript = reading::open(&location).unwrap();
    let mut reader = reading::reader(&transcript, &head(), Start::Beginning).unwrap();
    let mut events = Vec::new();
    for piece in pieces {
        file.write_all(piece).unwrap();
        transcript = reading::open(&location).unwrap();
        assert!(reader.can_continue(&transcript).unwrap());
        let mut keep = |event| events.push(event);
        while reader.read(&transcript, &NoAnnouncements, budget, &mut keep).unwrap()
            == Progress::MoreToRead
        {}
    }
    Read { events, skipped_lines: reader.skipped_lines(), transcript }
}

fn head() -> Head {
    Head::of(&providers::ALL[0].formats()[0])
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn cut_up<'a>(content: &'a str, cuts: &[Index]) -> Vec<&'a [u8]> {
    let mut offsets: Vec<usize> = cuts.iter().map(|cut| cut.index(content.len() + 1)).collect();
    offsets.extend([0, content.len()]);
    offsets.sort_unstable();
    offsets.windows(2).map(|pair| &content.as_bytes()[pair[0]..pair[1]]).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_chunking_gives_the_same_events(
        content in transcripts(),
        cuts in prop::collection::vec(any::<Index>(), 0..30),
        budget in 20_u64..2000,
    ) {
        let whole = read_growing(&[content.as_bytes()], u64::MAX);
        let chunked = read_growing(&cut_up(&content, &cuts), budget);

        prop_assert_eq!(whole.events, chunked.events);
        prop_assert_eq!(whole.skipped_lines, chunked.skipped_lines);
    }

    #[test]
    fn reading_backwards_agrees_with_reading_forwards(
        content in transcripts(),
        first_window_bytes in 1_u64..3000,
    ) {
        let Read { events, transcript, .. } = read_growing(&[content.as_bytes()], u64::MAX);
        let redactor = Redactor::default();
        let mut forwards = Conversation::default();
        for event in events {
            forwards.apply(event, transcript.stat.modified, &redactor);
        }
        let store = Store::empty().unwrap();
        let policy = Policy::default();
        let usual = LookBack::once(Goal::FullDigest, &store, &policy);
        let look_back = LookBack { first_window_bytes, ..usual };
        let backwards = look_back.read(&transcript, &head()).unwrap().conversation;

        prop_assert_eq!(&forwards.last_prompt, &backwards.last_prompt);
        prop_assert_eq!(forwards.ending(), backwards.ending());
        prop_assert_eq!(forwards.digest.render(), backwards.digest.render());
        prop_assert_eq!(forwards.phase, backwards.phase);
    }
}
