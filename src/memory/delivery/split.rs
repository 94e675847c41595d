//! Cuts a delivery into the parts that hooks can carry, and says what became of each item.

use serde::{Deserialize, Serialize};

use super::compose::{Composed, Item};
use crate::protocol::{DeliveredItem, Fate};
use crate::text;

/// Enough for "[panewise memory, part 8 of 8]\n".
const LABEL_UNITS: usize = 31;
/// The cut note is never longer, even if each character of a name takes two units.
const NOTE_UNITS: usize = 900;
const NAMES_CHARS: usize = 300;
/// When room is short, a line end is worth this many bytes of a part and no more.
const TIGHT_SLACK: usize = 200;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// In UTF-16 units, which is how the CLIs count.
    pub part_units: usize,
    pub parts: usize,
    pub chars: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// Each with its label.
    pub parts: Vec<String>,
    pub items: Vec<DeliveredItem>,
}

impl Delivery {
    /// An estimate: about four bytes make a token.
    pub fn tokens(&self) -> u64 {
        self.parts.iter().map(|part| part.len().div_ceil(4) as u64).sum()
    }
}

pub fn split(composed: &Composed, limits: Limits) -> Delivery {
    let (text, room) = (composed.text.as_str(), limits.part_units - LABEL_UNITS);
    let is_short_enough = text::head(text, limits.chars).len() == text.len();
    let whole = [usize::MAX, TIGHT_SLACK]
        .into_iter()
        .map(|slack| pieces(text, vec![room; limits.parts], slack))
        .find(|pieces| is_short_enough && length(pieces) == text.len());
    let pieces = whole.unwrap_or_else(|| {
        // The note counts towards the limit too, and is longest when everything is cut.
        let allowed = text::head(
            text,
            limits.chars.saturating_sub(cut_note(composed, 0).chars().count() + 20),
        );
        let allowed = if allowed.len() < text.len() {
            &allowed[..line_end(allowed, TIGHT_SLACK)]
        } else {
            allowed
        };
        pieces(
            allowed,
            [vec![room; limits.parts - 1], vec![room - NOTE_UNITS]].concat(),
            TIGHT_SLACK,
        )
    });
    let (kept, mut bodies): (usize, Vec<String>) =
        (length(&pieces), pieces.into_iter().map(str::to_owned).collect());
    if kept < text.len() && limits.chars > 0 {
        let note = cut_note(composed, kept);
        match bodies.last_mut().filter(|last| last.encode_utf16().count() + NOTE_UNITS <= room) {
            Some(last) => last.push_str(&note),
            None => bodies.push(note),
        }
    }
    let item = |item: &Item| DeliveredItem {
        kind: item.kind,
        name: item.name.clone(),
        chars: text[item.span.clone()].chars().count(),
        fate: fate(item, kept),
    };
    let label = |(number, body): (usize, &String)| {
        format!("[panewise memory, part {} of {}]\n{body}", number + 1, bodies.len())
    };
    Delivery {
        parts: bodies.iter().enumerate().map(label).collect(),
        items: composed.items.iter().map(item).collect(),
    }
}

fn length(pieces: &[&str]) -> usize {
    pieces.iter().map(|piece| piece.len()).sum()
}

/// As much of the text as fits, in a piece for each of `rooms`.
fn pieces(mut rest: &str, rooms: Vec<usize>, slack: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    for room in rooms {
        if rest.is_empty() {
            break;
        }
        let fitting = within_units(rest, room);
        let (piece, after) = rest.split_at(if fitting.len() == rest.len() {
            rest.len()
        } else {
            line_end(fitting, slack)
        });
        pieces.push(piece);
        rest = after;
    }
    pieces
}

fn within_units(text: &str, room: usize) -> &str {
    if let Some(plain) = text.get(..room.min(text.len())).filter(|start| start.is_ascii()) {
        return plain;
    }
    let mut used = 0;
    let overflows = |(_, c): &(usize, char)| {
        used += c.len_utf16();
        used > room
    };
    text.char_indices().find(overflows).map_or(text, |(at, _)| &text[..at])
}

/// Just after the last newline, if that is within `slack` of the end; else the end.
fn line_end(text: &str, slack: usize) -> usize {
    text.rfind('\n').map(|at| at + 1).filter(|end| text.len() - end <= slack).unwrap_or(text.len())
}

fn fate(item: &Item, kept: usize) -> Fate {
    match kept {
        _ if item.span.end <= kept => Fate::Full,
        _ if item.span.start < kept => Fate::Partial,
        _ => Fate::Omitted,
    }
}

fn cut_note(composed: &Composed, kept: usize) -> String {
    let describe = |item: &Item| format!("{} ({})", text::clip(&item.name, 60), fate(item, kept));
    let names: Vec<String> =
        composed.items.iter().filter(|item| fate(item, kept) != Fate::Full).map(describe).collect();
    let (cut, listed) = (composed.text[kept..].chars().count(), names.join(", "));
    format!(
        "\n[Cut here: {cut} more characters did not fit, from {} items: {}. memory_read has the notes.]",
        names.len(),
        text::clip(&listed, NAMES_CHARS)
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::{Material, compose};
    use super::*;

    /// Short lines, long lines or one endless line; in characters of one, two, three and four bytes.
    fn notes() -> impl Strategy<Value = Vec<(String, String)>> {
        let text = ("[aé字😀][ab é字😀\n]{0,12}", prop_oneof![1_usize..40, 1_usize..9000])
            .prop_map(|(unit, times)| unit.repeat(times));
        prop::collection::vec(("[a-z😀]{1,80}", text), 0..7)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 150, rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn parts_fit_and_join_back_and_every_fate_is_true(global in notes(), personal in notes(), chars in prop_oneof![Just(72_000), Just(usize::MAX), 500_usize..40_000]) {
            let composed = compose(&Material { global: global.clone(), personal: personal.clone(), ..Material::default() });
            let delivery = split(&composed, Limits { part_units: 9000, parts: 8, chars });
            prop_assert!(delivery.parts.len() <= 8);
            let mut joined = String::new();
            for (number, part) in delivery.parts.iter().enumerate() {
                prop_assert!(part.encode_utf16().count() <= 9000);
                joined += part.strip_prefix(&format!("[panewise memory, part {} of {}]\n", number + 1, delivery.parts.len())).unwrap();
            }
            prop_assert!(joined.chars().count() <= chars);
            let (kept, note) = joined.split_once("\n[Cut here: ").unwrap_or((&joined, "0 "));
            let cut = composed.text.strip_prefix(kept).unwrap().chars().count();
            prop_assert_eq!(note.split(' ').next().unwrap(), cut.to_string());
            prop_assert!(cut == 0 || composed.text.encode_utf16().count() > 70_000 || composed.text.chars().count() > chars);

            let mut end = 0;
            for ((name, text), item) in global.iter().chain(&personal).zip(&delivery.items) {
                let heading = format!("## {name}\n\n");
                let start = end + composed.text[end..].find(&heading).unwrap() + heading.len();
                end = start + text.len();
                let expected = if end <= kept.len() { Fate::Full } else if start < kept.len() { Fate::Partial } else { Fate::Omitted };
                prop_assert_eq!((&item.name, item.chars, item.fate), (name, text.chars().count(), expected));
            }
            let first_cut = delivery.items.iter().find(|item| item.fate != Fate::Full);
            prop_assert!(first_cut.is_none_or(|item| note.contains(text::head(&item.name, 50))));
        }
    }

    #[test]
    fn cuts_fall_at_line_ends_where_they_can() {
        let composed = compose(&Material {
            global: vec![("n".into(), format!("{}\n", "x".repeat(4000)).repeat(9))],
            ..Material::default()
        });
        let parts = split(&composed, Limits { part_units: 9000, parts: 8, chars: 72_000 }).parts;
        assert!(parts.len() == 5 && parts.iter().all(|part| part.ends_with('\n')));
    }
}
