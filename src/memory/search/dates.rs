//! Times in queries and filters.

use std::cell::LazyCell;

use anyhow::{Context, Result};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};

use crate::clock;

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
const SHORT_MONTH_LETTERS: usize = 3;
const ISO_DATE_LENGTH: usize = "2026-03-07".len();
/// A smaller number in a query is more likely a count or a port than a year.
const EARLIEST_YEAR: i16 = 2000;
const LONGEST_MONTH_DAYS: i8 = 31;
const SECONDS_IN_A_DAY: f64 = 86_400.0;
// Nearness falls to about a third in this many days. It falls more slowly after a period than
// before it, because things are spoken of for a while after they happen.
const FADING_DAYS_AFTER: f64 = 7.0;
const FADING_DAYS_BEFORE: f64 = 2.0;

/// Words for a run of days that is counted back from today.
struct RelativePhrase {
    words: &'static str,
    first_days_ago: i32,
    last_days_ago: i32,
}

/// The weeks are wide, since people mean different days by them.
const RELATIVE_PHRASES: [RelativePhrase; 4] = [
    RelativePhrase { words: "today", first_days_ago: 0, last_days_ago: 0 },
    RelativePhrase { words: "yesterday", first_days_ago: 1, last_days_ago: 1 },
    RelativePhrase { words: "last week", first_days_ago: 14, last_days_ago: 0 },
    RelativePhrase { words: "this week", first_days_ago: 7, last_days_ago: 0 },
];

/// The present moment, and the time zone in which days are meant.
pub struct Calendar {
    now: Timestamp,
    /// Finding the system's zone lists the whole zone database, and most queries name no time.
    zone: LazyCell<TimeZone>,
}

impl Calendar {
    pub fn system(now: Timestamp) -> Self {
        Self { now, zone: LazyCell::new(clock::local_zone) }
    }

    /// Two hours ahead of UTC, so that a test can tell a local day from a day in UTC.
    #[cfg(test)]
    pub fn fixed(now: Timestamp) -> Self {
        Self { now, zone: LazyCell::new(|| TimeZone::fixed(jiff::tz::offset(2))) }
    }

    fn zone(&self) -> TimeZone {
        TimeZone::clone(&self.zone)
    }

    fn today(&self) -> Date {
        self.now.to_zoned_datetime(self.zone()).date()
    }

    fn period(&self, first_day: Date, length: Span) -> Option<Period> {
        let start_of = |day: Date| Some(day.to_zoned_datetime(self.zone()).ok()?.timestamp());
        let day_after = first_day.checked_add(length).ok()?;
        Some(Period { start: start_of(first_day)?, end: start_of(day_after)? })
    }
}

/// A day, a week, a month or a year that a query names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    start: Timestamp,
    /// The first moment after it.
    end: Timestamp,
}

impl Period {
    /// Finds `2026-03-07`, `yesterday`, `last week`, `7 March 2026`, `in March` or `2025`.
    pub fn named_in(query: &str, calendar: &Calendar) -> Option<Self> {
        let query = query.to_lowercase();
        let words: Vec<&str> = query
            .split(|character: char| !character.is_alphanumeric() && character != '-')
            .filter(|word| !word.is_empty())
            .collect();
        if let Some(day) = words.iter().find_map(|word| iso_date(word)) {
            return calendar.period(day, 1.day());
        }
        if let Some(phrase) = RELATIVE_PHRASES.iter().find(|phrase| query.contains(phrase.words)) {
            let first_day = calendar.today().checked_sub(phrase.first_days_ago.days()).ok()?;
            let day_count = phrase.first_days_ago - phrase.last_days_ago + 1;
            return calendar.period(first_day, day_count.days());
        }
        let year = words.iter().find_map(|word| year_number(word, calendar));
        let Some(NamedMonth { month, day }) = named_month(&words, year) else {
            return calendar.period(Date::new(year?, 1, 1).ok()?, 1.year());
        };
        let year = year.unwrap_or_else(|| latest_year_with(month, calendar.today()));
        match day {
            Some(day) => calendar.period(Date::new(year, month, day).ok()?, 1.day()),
            None => calendar.period(Date::new(year, month, 1).ok()?, 1.month()),
        }
    }

    /// 1 within a month or less, and falling with the days outside it.
    ///
    /// A longer period says less about which turn is meant, so its nearness is lower throughout.
    pub fn nearness(self, time: Timestamp) -> f64 {
        let months = days_between(self.start, self.end) / f64::from(LONGEST_MONTH_DAYS);
        let vagueness = months.max(1.0).sqrt();
        let lateness = days_between(self.end, time) / FADING_DAYS_AFTER;
        let earliness = days_between(time, self.start) / FADING_DAYS_BEFORE;
        (-lateness - earliness).exp() / vagueness
    }
}

/// Zero if `later` is not later.
fn days_between(earlier: Timestamp, later: Timestamp) -> f64 {
    (later.as_second() - earlier.as_second()).max(0) as f64 / SECONDS_IN_A_DAY
}

fn iso_date(word: &str) -> Option<Date> {
    // Without the length, any number of eight digits might be read as a date.
    if word.len() == ISO_DATE_LENGTH { word.parse().ok() } else { None }
}

fn year_number(word: &str, calendar: &Calendar) -> Option<i16> {
    word.parse().ok().filter(|year| (EARLIEST_YEAR..=calendar.today().year()).contains(year))
}

/// From `march` or `mar`.
fn month_number(word: &str) -> Option<i8> {
    let index =
        MONTHS.iter().position(|month| word == *month || word == &month[..SHORT_MONTH_LETTERS])?;
    Some(index as i8 + 1)
}

/// From `7` or `7th`.
fn day_number(word: &str) -> Option<i8> {
    let digits = word.trim_end_matches(char::is_alphabetic);
    digits.parse().ok().filter(|day| (1..=LONGEST_MONTH_DAYS).contains(day))
}

struct NamedMonth {
    month: i8,
    day: Option<i8>,
}

/// The first month among `words`, with the day of `March 7`, `7 March` or `7th of March`.
fn named_month(words: &[&str], year: Option<i16>) -> Option<NamedMonth> {
    for (position, word) in words.iter().enumerate() {
        let Some(month) = month_number(word) else {
            continue;
        };
        let before = &words[..position];
        let day_after = words.get(position + 1).and_then(|next| day_number(next));
        let day_before = match before {
            [.., day, "of"] | [.., day] => day_number(day),
            [] => None,
        };
        let day = day_after.or(day_before);
        // With nothing else that speaks of time, "may" and "dec" are other words.
        let is_surely_a_month = word.len() > SHORT_MONTH_LETTERS
            || day.is_some()
            || year.is_some()
            || before.last() == Some(&"in");
        if is_surely_a_month {
            return Some(NamedMonth { month, day });
        }
    }
    None
}

fn latest_year_with(month: i8, today: Date) -> i16 {
    if month > today.month() { today.year() - 1 } else { today.year() }
}

/// The first moment of a time, an age or a local day.
pub fn parse_since(written: &str, calendar: &Calendar) -> Result<Timestamp> {
    Ok(parse_filter_time(written, calendar)?.first)
}

/// The last moment of a time, an age or a local day.
pub fn parse_until(written: &str, calendar: &Calendar) -> Result<Timestamp> {
    Ok(parse_filter_time(written, calendar)?.last)
}

/// The first and the last second of what a filter names.
struct FilterTime {
    first: Timestamp,
    last: Timestamp,
}

fn parse_filter_time(written: &str, calendar: &Calendar) -> Result<FilterTime> {
    let written = written.trim();
    if let Some(moment) = written.parse().ok().or_else(|| time_ago(written, calendar)) {
        return Ok(FilterTime { first: moment, last: moment });
    }
    if (written.len() == ISO_DATE_LENGTH || matches!(written, "today" | "yesterday"))
        && let Some(day) = Period::named_in(written, calendar)
    {
        return Ok(FilterTime { first: day.start, last: day.end - 1.second() });
    }
    let moment = local_time(written, calendar).with_context(|| {
        format!(
            "`{written}` is not a time; use a day (2026-03-07), a time (2026-03-07T14:00Z), \
             `yesterday`, or an age (3d, 2w)"
        )
    })?;
    Ok(FilterTime { first: moment, last: moment })
}

fn time_ago(written: &str, calendar: &Calendar) -> Option<Timestamp> {
    let age = written.parse::<Span>().ok()?.abs();
    Some(calendar.now.to_zoned_datetime(calendar.zone()).checked_sub(age).ok()?.timestamp())
}

fn local_time(written: &str, calendar: &Calendar) -> Option<Timestamp> {
    let time: DateTime = written.parse().ok()?;
    Some(time.to_zoned_datetime(calendar.zone()).ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(written: &str) -> Timestamp {
        written.parse().unwrap()
    }

    /// It is 01:00 on 10 June there, and still 9 June in UTC.
    fn calendar() -> Calendar {
        Calendar::fixed(time("2026-06-09T23:00Z"))
    }

    #[test]
    fn queries_name_these_periods() {
        for (query, first_day, day_after) in [
            ("the outage on 2026-03-07, yesterday", "2026-03-07", "2026-03-08"),
            ("what broke Today?", "2026-06-10", "2026-06-11"),
            ("yesterday's fix", "2026-06-09", "2026-06-10"),
            ("this week", "2026-06-03", "2026-06-11"),
            ("last week", "2026-05-27", "2026-06-11"),
            ("7 March 2025", "2025-03-07", "2025-03-08"),
            ("March 7th", "2026-03-07", "2026-03-08"),
            ("the 7th of mar", "2026-03-07", "2026-03-08"),
            ("2 fixes on 3 March 4", "2026-03-04", "2026-03-05"),
            ("june", "2026-06-01", "2026-07-01"),
            ("july", "2025-07-01", "2025-08-01"),
            ("in may", "2026-05-01", "2026-06-01"),
            ("dec 2024", "2024-12-01", "2025-01-01"),
            ("it may be from april", "2026-04-01", "2026-05-01"),
            ("back in 2024", "2024-01-01", "2025-01-01"),
        ] {
            let midnight = |day: &str| time(&format!("{day}T00:00+02:00"));
            let expected = Period { start: midnight(first_day), end: midnight(day_after) };
            assert_eq!(Period::named_in(query, &calendar()), Some(expected), "{query}");
        }
    }

    #[test]
    fn queries_that_only_look_dated_name_no_period() {
        for query in [
            "",
            "it may fail",
            "of may",
            "hex to dec",
            "port 1999",
            "error 2027",
            "build 20260307",
            "31 february 2025",
        ] {
            assert_eq!(Period::named_in(query, &calendar()), None, "{query}");
        }
    }

    #[test]
    fn nearness_fades_faster_before_a_period_than_after_it() {
        for (query, moment, expected_percent) in [
            ("2026-03-07", "2026-03-07T12:00+02:00", 100.0),
            ("2026-03-07", "2026-03-10T00:00+02:00", 75.0),
            ("2026-03-07", "2026-03-05T00:00+02:00", 37.0),
            ("2026-03-07", "2026-06-01T00:00+02:00", 0.0),
            ("in March", "2026-03-20T00:00+02:00", 100.0),
            ("in 2025", "2025-03-20T00:00+02:00", 29.0),
        ] {
            let nearness = Period::named_in(query, &calendar()).unwrap().nearness(time(moment));
            assert_eq!((nearness * 100.0).round(), expected_percent, "{query} at {moment}");
        }
    }

    #[test]
    fn a_filter_takes_a_time_an_age_or_a_whole_local_day() {
        for (written, since, until) in [
            ("2026-03-07T14:00Z", "2026-03-07T14:00Z", "2026-03-07T14:00Z"),
            ("2026-03-07T14:00", "2026-03-07T12:00Z", "2026-03-07T12:00Z"),
            (" 2026-03-07 ", "2026-03-06T22:00Z", "2026-03-07T21:59:59Z"),
            ("yesterday", "2026-06-08T22:00Z", "2026-06-09T21:59:59Z"),
            ("3d", "2026-06-06T23:00Z", "2026-06-06T23:00Z"),
            ("2w ago", "2026-05-26T23:00Z", "2026-05-26T23:00Z"),
        ] {
            assert_eq!(parse_since(written, &calendar()).unwrap(), time(since), "{written}");
            assert_eq!(parse_until(written, &calendar()).unwrap(), time(until), "{written}");
        }
        for written in ["", "soonish", "last week", "2026-13-01"] {
            let error = parse_since(written, &calendar()).unwrap_err().to_string();
            assert!(error.starts_with(&format!("`{written}` is not a time")), "{error}");
        }
    }
}
