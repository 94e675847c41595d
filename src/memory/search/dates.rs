//! Times in queries and filters.

use anyhow::{Context, Result};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// A day, a month or a year that a query names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Period {
    fn new(first: Date, length: Span) -> Option<Self> {
        Some(Self { start: start_of(first)?, end: start_of(first.checked_add(length).ok()?)? })
    }

    /// 1 within it, and falling with the days outside it. Things are spoken of a while after they happen.
    pub fn nearness(self, time: Timestamp) -> f64 {
        let days = |from: Timestamp, to: Timestamp| {
            (to.as_second() - from.as_second()).max(0) as f64 / 86_400.0
        };
        let vagueness = (days(self.start, self.end) / 31.0).max(1.0).sqrt();
        (-days(self.end, time) / 7.0 - days(time, self.start) / 2.0).exp() / vagueness
    }

    /// `2026-03-07`, `7 March 2026`, `March 7th`, `in March`, `yesterday`, `last week`.
    pub fn named_in(query: &str, now: Timestamp) -> Option<Self> {
        let query = query.to_lowercase();
        // Finding the time zone lists the whole zone database, and most queries name no time.
        let today = std::cell::LazyCell::new(|| now.to_zoned_datetime(TimeZone::system()).date());
        let words: Vec<&str> = query
            .split(|c: char| !c.is_alphanumeric() && c != '-')
            .filter(|word| !word.is_empty())
            .collect();
        if let Some(day) =
            words.iter().find_map(|word| word.parse::<Date>().ok().filter(|_| word.len() == 10))
        {
            return Self::new(day, 1.day());
        }
        let relative =
            [("today", 0, 1), ("yesterday", 1, 1), ("last week", 14, 15), ("this week", 7, 8)];
        if let Some((_, back, length)) =
            relative.into_iter().find(|(phrase, ..)| query.contains(phrase))
        {
            return Self::new(today.checked_sub(back.days()).ok()?, length.days());
        }
        let year = words.iter().find_map(|word| {
            word.parse::<i16>().ok().filter(|year| (2000..=today.year()).contains(year))
        });
        let day_at = |at: usize| {
            words
                .get(at)?
                .trim_end_matches(char::is_alphabetic)
                .parse::<i8>()
                .ok()
                .filter(|day| (1..=31).contains(day))
        };
        for (at, word) in words.iter().enumerate() {
            let Some(month) = MONTHS
                .iter()
                .position(|month| month == word || (word.len() == 3 && month.starts_with(word)))
            else {
                continue;
            };
            let day = day_at(at + 1).or_else(|| {
                day_at(at.checked_sub(if words[at.saturating_sub(1)] == "of" { 2 } else { 1 })?)
            });
            // Alone, "may" and "dec" are other words.
            if word.len() > 3
                || day.is_some()
                || year.is_some()
                || words[at.saturating_sub(1)] == "in"
            {
                let month = month as i8 + 1;
                let first = Date::new(
                    year.unwrap_or(today.year() - i16::from(month > today.month())),
                    month,
                    day.unwrap_or(1),
                )
                .ok()?;
                return Self::new(first, if day.is_some() { 1.day() } else { 1.month() });
            }
        }
        Self::new(Date::new(year?, 1, 1).ok()?, 1.year())
    }
}

fn start_of(day: Date) -> Option<Timestamp> {
    Some(day.to_zoned_datetime(TimeZone::system()).ok()?.timestamp())
}

/// A filter's limit: a time, a local day, or a span back from now. As an upper limit, a day includes itself.
pub fn limit(written: &str, is_upper: bool, now: Timestamp) -> Result<Timestamp> {
    let written = written.trim();
    let day = || {
        Period::named_in(written, now)
            .filter(|_| written.len() == 10 || matches!(written, "today" | "yesterday"))
    };
    let local = || {
        Some(
            written
                .parse::<DateTime>()
                .ok()?
                .to_zoned_datetime(TimeZone::system())
                .ok()?
                .timestamp(),
        )
    };
    let ago = || {
        let span = written.parse::<Span>().ok()?.abs();
        Some(now.to_zoned_datetime(TimeZone::system()).checked_sub(span).ok()?.timestamp())
    };
    let of_day = || day().map(|day| if is_upper { day.end - 1.second() } else { day.start });
    let time = written.parse().ok().or_else(ago).or_else(of_day).or_else(local);
    time.with_context(|| format!("`{written}` is not a time; use a day (2026-03-07), a time (2026-03-07T14:00Z), `yesterday`, or an age (3d, 2w)"))
}
