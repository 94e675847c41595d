//! Clocks, sizes and the report.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::read;

pub fn report(what: &str, value: f64, unit: &str, verdict: Option<bool>, detail: &str) {
    let verdict = verdict.map_or("", |is_met| if is_met { "met" } else { "MISSED" });
    println!("{what:<58} {value:>8.3} {unit:<6} {verdict:<6} {detail}");
}

/// Milliseconds from start to exit.
pub fn time(command: &mut Command) -> f64 {
    let began = Instant::now();
    assert!(command.stdout(Stdio::null()).status().unwrap().success());
    began.elapsed().as_secs_f64() * 1000.0
}

pub fn percentile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share) as usize]
}

/// The medians of commands that are run in turn, so that each meets the same machine.
pub fn medians<const N: usize>(runs: usize, commands: [&dyn Fn(usize) -> Command; N]) -> [f64; N] {
    let rounds: Vec<[f64; N]> =
        (0..runs).map(|run| commands.map(|command| time(&mut command(run)))).collect();
    std::array::from_fn(|which| percentile(rounds.iter().map(|round| round[which]).collect(), 0.5))
}

/// A line of `/proc/PID/status`, such as `VmRSS`.
pub fn mebibytes(pid: u32, field: &str) -> Option<f64> {
    let status = read(format!("/proc/{pid}/status"));
    Some(
        status
            .lines()
            .find_map(|line| line.strip_prefix(field))?
            .trim_matches(|letter: char| !letter.is_ascii_digit())
            .parse::<f64>()
            .ok()?
            / 1024.0,
    )
}

/// The process's own time, and that of its reaped children.
pub fn cpu_seconds(pid: u32) -> f64 {
    let stat = read(format!("/proc/{pid}/stat"));
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
    let childrens_ticks = fields.skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap());
    own_cpu_seconds(pid) + childrens_ticks.sum::<f64>() / 100.0
}

/// `/proc` counts in ticks of 10 ms, which is about what an idle minute takes.
fn own_cpu_seconds(pid: u32) -> f64 {
    // This is how Linux numbers the CPU clock of a process.
    let clock = ((!pid.cast_signed() << 3) | 2) as libc::clockid_t;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a timespec that outlives the call.
    assert_eq!(unsafe { libc::clock_gettime(clock, &raw mut time) }, 0);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
