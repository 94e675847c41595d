//! The commands: hooks, reading and import.

use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::data::{fill, words, write_turns};
use crate::measure::{mebibytes, medians, report};
use crate::support::{Sandbox, Seeded, write};

/// In sessions of 20 turns.
pub fn add_turns(sandbox: &Sandbox, folder: &str, count: usize, random: &mut Seeded) {
    for number in 0..count / 20 {
        write_turns(
            &sandbox.session(&format!("{folder}-{number}")).with("cwd", sandbox.path(folder)),
            random,
            20,
            0,
        );
    }
    sandbox.run(&["memory", "import"]);
    std::fs::remove_dir_all(sandbox.path(".claude/projects")).unwrap();
}

pub fn hook() {
    let mut sandbox = Sandbox::new("model.enabled = false");
    let mut random = Seeded(1);
    add_turns(&sandbox, "app", 5000, &mut random);
    for number in 0..6 {
        sandbox.note(&[&format!("note-{number}")], &words(&mut random, 150));
    }
    sandbox.start();
    write(&sandbox.path("payload"), json!({"session_id": "s", "cwd": sandbox.path("app"), "hook_event_name": "SessionStart", "source": "startup"}).to_string());
    let with_payload = |mut command: std::process::Command, args: &[&str]| {
        command.args(args).stdin(File::open(sandbox.path("payload")).unwrap());
        command
    };
    // Part 1 again and again starts a new delivery each time, so each run composes.
    let part =
        |part: &str| with_payload(sandbox.command(&["hook", "session-start", "--part"]), &[part]);
    let [bash, composing, other] = medians(
        500,
        [&|_| with_payload(sandbox.program("/bin/bash"), &["-c", "true"]), &|_| part("1"), &|_| {
            part("2")
        }],
    );
    for (what, time) in [
        ("SessionStart hook that composes, 5,000 turns", composing),
        ("SessionStart hook that joins it", other),
    ] {
        report(
            what,
            time / bash,
            "× bash",
            Some(time / bash <= 2.5),
            &format!("{time:.2} ms against {bash:.2}"),
        );
    }
}

pub fn reading() {
    let sandbox = Sandbox::new("");
    let [small, middle, large] = [2, 200, 1000].map(|megabytes| {
        // A headless session is decoded in full by an import, and leaves no files.
        let session = sandbox.session(&format!("s{megabytes}")).with("entrypoint", "sdk-cli");
        fill(&session, megabytes * 1_000_000);
        session.path.to_str().unwrap().to_owned()
    });
    let [of_small, of_large] = medians(
        50,
        [&|_| sandbox.command(&["inspect", &small]), &|_| sandbox.command(&["inspect", &large])],
    );
    report(
        "inspect, 1 GB against 2 MB",
        of_large / of_small,
        "×",
        Some(of_large / of_small <= 1.5),
        &format!("{of_large:.1} ms against {of_small:.1}"),
    );
    let jq = |_| {
        let mut jq = sandbox.program("jq");
        jq.args(["-c", ".type", &middle]);
        jq
    };
    let [theirs, ours] = medians(3, [&jq, &|_| sandbox.command(&["memory", "import", &middle])]);
    report(
        "Decoding 200 MB, speed against jq",
        theirs / ours,
        "×",
        Some(theirs / ours >= 5.0),
        &format!("{ours:.0} ms against {theirs:.0}"),
    );
}

pub fn import() {
    for files in [2, 20] {
        let sandbox = Sandbox::new("");
        for number in 0..files {
            fill(&sandbox.session(&format!("s{number}")), 100_000_000);
        }
        let began = Instant::now();
        let mut child =
            sandbox.command(&["memory", "import"]).stdout(Stdio::null()).spawn().unwrap();
        let mut peak = 0.0;
        while let Some(so_far) = mebibytes(child.id(), "VmHWM") {
            peak = so_far;
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(child.wait().unwrap().success());
        let detail = format!(
            "{:.1} s for {} turns",
            began.elapsed().as_secs_f64(),
            sandbox.turn_files().len()
        );
        report(
            &format!("Peak memory, importing {files}00 MB"),
            peak,
            "MiB",
            Some(peak <= 100.0),
            &detail,
        );
    }
}
