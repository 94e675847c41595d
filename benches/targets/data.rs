//! Made-up conversations, shaped like real ones.

use serde_json::json;

use crate::support::session::{assistant, user};
use crate::support::{Seeded, Session};

/// Words whose frequency falls with their rank, as in prose.
pub fn words(random: &mut Seeded, count: usize) -> String {
    let word = |_| {
        let rank = 20_000_f64.powf(random.below(1 << 20) as f64 / f64::from(1 << 20)) as usize;
        let syllable = |n: usize| [b"bdfgklmnprtvz"[n % 13], b"aiou"[n / 13 % 4]].map(char::from);
        [rank, rank / 52 + rank * 7, rank / 2704].into_iter().flat_map(syllable).collect::<String>()
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

/// A turn with one command. With `bulk`, also the tool output and bookkeeping that make up most of a real file.
pub fn turn(session: &Session, random: &mut Seeded, bulk: usize) -> String {
    let call = json!({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": words(random, 5)}});
    let mut records = vec![user(words(random, 20)), assistant(call, "tool_use")];
    if bulk > 0 {
        let output = format!("{}\n", words(random, 10)).repeat(40);
        let schema = json!({"name": "Tool", "description": words(random, 30), "input_schema": {"type": "object", "properties": {"path": {"type": "string"}}}});
        records.push(user(json!([{"type": "tool_result", "tool_use_id": "t", "content": output}])));
        records.extend(vec![json!({"type": "api-request-shape", "tools": vec![schema; 12]}); bulk]);
    }
    records.extend([
        assistant(json!({"type": "text", "text": words(random, 100)}), "end_turn"),
        json!({"type": "system", "subtype": "turn_duration"}),
    ]);
    records.iter().map(|record| session.line(record)).collect()
}

pub fn write_turns(session: &Session, random: &mut Seeded, count: usize, bulk: usize) {
    session.raw((0..count).map(|_| turn(session, random, bulk)).collect::<String>());
}

/// Makes turns of about 100 KB, 6% of it conversation. Each is one turn again, under new ids.
pub fn bulky_turns(session: &Session) -> impl FnMut() -> String + use<> {
    let template = turn(session, &mut Seeded(1), 20);
    let mut number = 0;
    let session = session.id.clone();
    move || {
        number += 1;
        template.replace("\"record-", &format!("\"{session}-{number}-"))
    }
}

pub fn fill(session: &Session, bytes: usize) {
    let mut next = bulky_turns(session);
    let mut written = 0;
    while written < bytes {
        let turn = next();
        written += turn.len();
        session.raw(turn);
    }
}
