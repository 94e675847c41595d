//! Many blocks that all edited the same files: memory, the CPU to start, and `status`.

use std::time::Instant;

use panewise::Client;
use serde_json::json;

use crate::measure::{cpu_seconds, mebibytes, percentile, report};
use crate::sidecar::{NO_MODEL, live_sessions};
use crate::support::{Running, Sandbox};

const SHARED_FILES: usize = 5;
const STARTS: usize = 5;
const STATUS_CALLS: usize = 1000;

/// A sidecar that has started, and has read and recorded everything.
fn started_with_crowd(agent: &Running, count: usize) -> Sandbox {
    let mut sandbox = Sandbox::new(NO_MODEL);
    for session in live_sessions(&sandbox, agent, count, 2) {
        session.user("Edit the shared files");
        for number in 0..SHARED_FILES {
            session.tool("Edit", json!({"file_path": sandbox.path(&format!("app/{number}.py"))}));
        }
    }
    sandbox.start();
    sandbox.sync();
    sandbox
}

struct Cost {
    cpu_seconds: f64,
    /// After every block has been listed, too.
    peak_mebibytes: f64,
}

fn cost_to_start(count: usize) -> Cost {
    let agent = Running::sleeper();
    let mut cpu_samples = Vec::new();
    let mut peak_mebibytes: f64 = 0.0;
    for _ in 0..STARTS {
        let sandbox = started_with_crowd(&agent, count);
        cpu_samples.push(cpu_seconds(sandbox.pid()));
        let blocks = sandbox.blocks();
        assert_eq!(blocks.len(), count);
        assert_eq!(blocks[0]["collision_count"], (count - 1) * SHARED_FILES);
        peak_mebibytes = peak_mebibytes.max(mebibytes(sandbox.pid(), "VmHWM").unwrap());
    }
    Cost { cpu_seconds: percentile(cpu_samples, 0.5), peak_mebibytes }
}

pub fn crowd() {
    let few = cost_to_start(100);
    let many = cost_to_start(1000);
    report(
        "Peak memory, 1,000 blocks that edited the same 5 files",
        many.peak_mebibytes,
        "MiB",
        Some(many.peak_mebibytes <= 100.0),
        &format!("{:.1} with 100", few.peak_mebibytes),
    );
    let ratio = many.cpu_seconds / few.cpu_seconds;
    report(
        "CPU to start with those, against 100 blocks",
        ratio,
        "x",
        Some(ratio <= 12.0),
        &format!("{:.3} s against {:.3}", many.cpu_seconds, few.cpu_seconds),
    );
}

/// The median, over one connection, so that the cost of connecting hides nothing.
fn milliseconds_per_status(count: usize) -> f64 {
    let agent = Running::sleeper();
    let sandbox = started_with_crowd(&agent, count);
    let mut client = Client::connect_to(sandbox.socket()).unwrap();
    let mut samples = Vec::new();
    for _ in 0..STATUS_CALLS {
        let began_at = Instant::now();
        assert_eq!(client.status().unwrap().blocks, count);
        samples.push(began_at.elapsed().as_secs_f64() * 1000.0);
    }
    percentile(samples, 0.5)
}

pub fn status() {
    let few = milliseconds_per_status(100);
    let many = milliseconds_per_status(1000);
    report(
        "status at 1,000 blocks, against 100",
        many / few,
        "x",
        Some(many / few <= 2.0),
        &format!("{many:.3} ms against {few:.3}"),
    );
}
