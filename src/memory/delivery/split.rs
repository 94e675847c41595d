//! Cuts a delivery into the parts that hooks can carry, and says what became of each item.

use serde::{Deserialize, Serialize};

use super::compose::{Composed, Item};
use crate::protocol::{DeliveredItem, Fate};
use crate::text;

/// Enough for "[panewise memory, part 8 of 8]\n".
const LABEL_UNITS: usize = 31;
/// The cut notice is never longer, even if each character of a name takes two units.
const NOTICE_UNITS: usize = 900;
/// The real notice may be a little longer than the one that room was made for.
const NOTICE_MARGIN_CHARS: usize = 20;
/// How much the cut notice shows of one item's name, and of all of them.
const NAME_CHARS: usize = 60;
const ALL_NAMES_CHARS: usize = 300;
/// The slack is how many bytes of a part may go unused so that it ends with a line.
const ANY_SLACK: usize = usize::MAX;
const TIGHT_SLACK: usize = 200;
/// An estimate.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The size of a part in UTF-16 units, which is how the CLIs count.
    pub part_units: usize,
    pub parts: usize,
    /// The size of all the parts together, without their labels.
    pub chars: usize,
}

impl Limits {
    /// What a part has room for after its label.
    fn body_units(self) -> usize {
        self.part_units - LABEL_UNITS
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// Each with its label.
    pub parts: Vec<String>,
    pub items: Vec<DeliveredItem>,
}

impl Delivery {
    /// About how many tokens the parts come to.
    pub fn tokens(&self) -> u64 {
        self.parts.iter().map(|part| part.len().div_ceil(BYTES_PER_TOKEN) as u64).sum()
    }
}

pub fn split(composed: &Composed, limits: Limits) -> Delivery {
    let text = composed.text.as_str();
    let pieces = split_whole(text, limits).unwrap_or_else(|| split_beginning(composed, limits));
    let cut_offset = total_length(&pieces);
    let mut bodies: Vec<String> = pieces.into_iter().map(str::to_owned).collect();
    if cut_offset < text.len() && limits.chars > 0 {
        let notice = cut_notice(composed, cut_offset);
        match bodies.last_mut() {
            Some(last) if last.encode_utf16().count() + NOTICE_UNITS <= limits.body_units() => {
                last.push_str(&notice);
            }
            _ => bodies.push(notice),
        }
    }
    let mut delivery = Delivery::default();
    for (index, body) in bodies.iter().enumerate() {
        let label = format!("[panewise memory, part {} of {}]", index + 1, bodies.len());
        delivery.parts.push(format!("{label}\n{body}"));
    }
    for item in &composed.items {
        delivery.items.push(DeliveredItem {
            kind: item.kind,
            name: item.name.clone(),
            chars: text[item.span.clone()].chars().count(),
            fate: fate(item, cut_offset),
        });
    }
    delivery
}

/// All of the text in pieces, if it fits. They end at line ends as far as there is room for that.
fn split_whole(text: &str, limits: Limits) -> Option<Vec<&str>> {
    if text::head(text, limits.chars).len() < text.len() {
        return None;
    }
    let rooms = vec![limits.body_units(); limits.parts];
    for slack in [ANY_SLACK, TIGHT_SLACK] {
        let pieces = fill_rooms(text, &rooms, slack);
        if total_length(&pieces) == text.len() {
            return Some(pieces);
        }
    }
    None
}

/// As much of the text as leaves room for the cut notice.
fn split_beginning(composed: &Composed, limits: Limits) -> Vec<&str> {
    // The notice counts towards the limit too, and is longest when everything is cut.
    let notice_chars = cut_notice(composed, 0).chars().count() + NOTICE_MARGIN_CHARS;
    let mut allowed = text::head(&composed.text, limits.chars.saturating_sub(notice_chars));
    if allowed.len() < composed.text.len() {
        allowed = up_to_line_end(allowed, TIGHT_SLACK);
    }
    let mut rooms = vec![limits.body_units(); limits.parts - 1];
    rooms.push(limits.body_units() - NOTICE_UNITS);
    fill_rooms(allowed, &rooms, TIGHT_SLACK)
}

fn total_length(pieces: &[&str]) -> usize {
    pieces.iter().map(|piece| piece.len()).sum()
}

/// As much of the text as fits, in a piece for each of `rooms`, which are sizes in UTF-16 units.
fn fill_rooms<'a>(text: &'a str, rooms: &[usize], slack: usize) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    let mut rest = text;
    for room in rooms {
        if rest.is_empty() {
            break;
        }
        let mut piece = first_units(rest, *room);
        if piece.len() < rest.len() {
            piece = up_to_line_end(piece, slack);
        }
        pieces.push(piece);
        rest = &rest[piece.len()..];
    }
    pieces
}

fn first_units(text: &str, count: usize) -> &str {
    // In ASCII a byte is a unit, so nothing has to be counted.
    if let Some(start) = text.get(..count.min(text.len()))
        && start.is_ascii()
    {
        return start;
    }
    let mut units = 0;
    for (offset, character) in text.char_indices() {
        units += character.len_utf16();
        if units > count {
            return &text[..offset];
        }
    }
    text
}

/// The text without its unfinished last line, unless that is longer than `slack`.
fn up_to_line_end(text: &str, slack: usize) -> &str {
    match text.rsplit_once('\n') {
        Some((_, unfinished)) if unfinished.len() <= slack => {
            &text[..text.len() - unfinished.len()]
        }
        _ => text,
    }
}

fn fate(item: &Item, cut_offset: usize) -> Fate {
    if item.span.end <= cut_offset {
        Fate::Full
    } else if item.span.start < cut_offset {
        Fate::Partial
    } else {
        Fate::Omitted
    }
}

/// Tells the agent what it was not given.
fn cut_notice(composed: &Composed, cut_offset: usize) -> String {
    let mut names = Vec::new();
    for item in &composed.items {
        let fate = fate(item, cut_offset);
        if fate != Fate::Full {
            names.push(format!("{} ({fate})", text::clip(&item.name, NAME_CHARS)));
        }
    }
    let cut_chars = composed.text[cut_offset..].chars().count();
    format!(
        "\n[Cut here: {cut_chars} more characters did not fit, from {} items: {}. memory_read has the notes.]",
        names.len(),
        text::clip(&names.join(", "), ALL_NAMES_CHARS)
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::memory::delivery::compose::{Material, NoteText, compose};

    /// Short lines, long lines or one endless line; in characters of one, two, three and four bytes.
    fn notes() -> impl Strategy<Value = Vec<NoteText>> {
        let text = ("[aé字😀][ab é字😀\n]{0,12}", prop_oneof![1_usize..40, 1_usize..9000])
            .prop_map(|(unit, times)| unit.repeat(times));
        let note = ("[a-z😀]{1,80}", text).prop_map(|(name, text)| NoteText { name, text });
        prop::collection::vec(note, 0..7)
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
            for (NoteText { name, text }, item) in global.iter().chain(&personal).zip(&delivery.items) {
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
            global: vec![NoteText {
                name: "n".into(),
                text: format!("{}\n", "x".repeat(4000)).repeat(9),
            }],
            ..Material::default()
        });
        let parts = split(&composed, Limits { part_units: 9000, parts: 8, chars: 72_000 }).parts;
        assert!(parts.len() == 5 && parts.iter().all(|part| part.ends_with('\n')));
    }
}
