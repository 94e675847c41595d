//! Reads the wall clock, and words times for people.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use jiff::Timestamp;
use jiff::tz::TimeZone;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// The time, which a test may have set ahead.
pub fn now() -> Timestamp {
    Timestamp::now() + crate::fault::clock_ahead()
}

pub fn from_system(time: SystemTime) -> Timestamp {
    Timestamp::try_from(time).unwrap_or_default()
}

/// Times are shown and stored to the second.
pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

/// Zero when `earlier` is in the future, as after a clock jump.
pub fn elapsed(earlier: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(earlier).try_into().unwrap_or_default()
}

/// The system's time zone.
pub fn local_zone() -> TimeZone {
    // To name the zone, jiff first lists every zone's file, which takes a quarter of a hook's time.
    static AT_START: LazyLock<Option<TimeZone>> =
        LazyLock::new(|| TimeZone::tzif("localtime", &fs::read("/etc/localtime").ok()?).ok());
    let unnamed = if env::var_os("TZ").is_none() { AT_START.clone() } else { None };
    unnamed.unwrap_or_else(TimeZone::system)
}

/// As in `2025-01-31`, in the system's time zone.
pub fn local_day(time: Timestamp) -> String {
    time.to_zoned_datetime(local_zone()).date().to_string()
}

/// As in `15:04`, or `2025-01-31 15:04` on another day than `now`'s, in the system's time zone.
pub fn local_time(time: Timestamp, now: Timestamp) -> String {
    let local = time.to_zoned_datetime(local_zone());
    let of_day = format!("{:02}:{:02}", local.hour(), local.minute());
    let day = local_day(time);
    if day == local_day(now) { of_day } else { format!("{day} {of_day}") }
}

/// `45s`, `12m`, `3h`, `2d`.
pub fn age(earlier: Timestamp, now: Timestamp) -> String {
    match elapsed(earlier, now).as_secs() {
        seconds @ ..MINUTE => format!("{seconds}s"),
        seconds @ ..HOUR => format!("{}m", seconds / MINUTE),
        seconds @ ..DAY => format!("{}h", seconds / HOUR),
        seconds => format!("{}d", seconds / DAY),
    }
}
