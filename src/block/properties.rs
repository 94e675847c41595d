//! Properties of reading, over random conversations.

use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::follow::{self, Reach};
use crate::conversation::Conversation;
use crate::transcript::hidden::{NoAnnouncements, OPENING, SIGNATURE};
use crate::transcript::{Event, Format, Head, Location, Reader, Start, Transcript};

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

/// Appends the pieces one by one, reading after each.
fn read_growing(pieces: &[&[u8]], budget: u64) -> (Vec<Event>, u64, Transcript) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    let location = Location::File(file.path().to_owned());
    let mut transcript = crate::sources::reading::open(&location).unwrap();
    let (mut reader, mut events) = (
        crate::sources::reading::reader(&transcript, &head(), Start::Beginning).unwrap(),
        Vec::new(),
    );
    for piece in pieces {
        file.write_all(piece).unwrap();
        transcript = crate::sources::reading::open(&location).unwrap();
        assert!(reader.can_continue(&transcript).unwrap());
        while crate::transcript::Progress::MoreToRead
            == reader
                .read(&transcript, &NoAnnouncements, budget, &mut |event| events.push(event))
                .unwrap()
        {}
    }
    (events, reader.skipped_lines(), transcript)
}

fn head() -> Head {
    Head { format: &crate::providers::ALL[0].formats()[0], context: Default::default() }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_chunking_gives_the_same_events(content in transcripts(), cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..30), budget in 20_u64..2000) {
        let mut cuts: Vec<usize> = cuts.iter().map(|cut| cut.index(content.len() + 1)).chain([0, content.len()]).collect();
        cuts.sort_unstable();
        let pieces: Vec<&[u8]> = cuts.windows(2).map(|pair| &content.as_bytes()[pair[0]..pair[1]]).collect();
        let (whole, chunked) = (read_growing(&[content.as_bytes()], u64::MAX), read_growing(&pieces, budget));
        prop_assert_eq!((whole.0, whole.1), (chunked.0, chunked.1));
    }

    #[test]
    fn reading_backwards_agrees_with_reading_forwards(content in transcripts(), first_window in 1_u64..3000) {
        let (events, _, transcript) = read_growing(&[content.as_bytes()], u64::MAX);
        let mut forwards = Conversation::default();
        events.into_iter().for_each(|event| drop(forwards.apply(event, transcript.stat.modified)));
        let backwards = follow::look_back(&transcript, &head(), &NoAnnouncements, Reach { first_window, ..Reach::DIGEST }).unwrap().conversation;
        let view = |conversation: &Conversation| (conversation.last_prompt.clone(), conversation.ending(), conversation.digest.render(), conversation.phase);
        prop_assert_eq!(view(&forwards), view(&backwards));
    }
}
