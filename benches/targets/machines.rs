//! How soon a change on another machine is on the board.

use std::io::Read;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::measure::{cpu_seconds, mebibytes, percentile, report};
use crate::sidecar::live_sessions;
use crate::support::{BINARY, Running, Sandbox, wait_until};

const SETTINGS: &str = "model.enabled = false\n";
const MACHINES: usize = 10;
const BLOCKS_EACH: usize = 20;
const CHANGES: usize = 400;

/// Each machine is a sidecar behind a real `panewise bridge`, so this leaves out only ssh and the network.
pub fn machines() {
    let agent = Running::sleeper();
    let mut settings = SETTINGS.to_owned();
    let mut others = Vec::new();
    let mut sessions = Vec::new();
    for number in 0..MACHINES {
        let mut sandbox = Sandbox::new(SETTINGS);
        sessions.extend(live_sessions(&sandbox, &agent, BLOCKS_EACH, 2));
        sandbox.start();
        settings += &sandbox.as_machine(&format!("m{number}"), "");
        others.push(sandbox);
    }
    let here = Sandbox::started(&settings);
    wait_until("every block", || here.blocks().len() == MACHINES * BLOCKS_EACH);

    // `script` gives the board a terminal, which is tall enough for every block.
    let mut command = here.program("script");
    command.args(["-qfc", &format!("stty rows 420 cols 100; exec {BINARY} board"), "/dev/null"]);
    let mut board = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut screen = board.0.stdout.take().unwrap();
    let mut wait_until_drawn = |word: &str| {
        let mut drawn = Vec::new();
        let mut piece = vec![0; 1 << 16];
        while memchr::memmem::find(&drawn, word.as_bytes()).is_none() {
            let length = screen.read(&mut piece).unwrap();
            assert_ne!(length, 0, "the board has ended");
            drawn.extend(&piece[..length]);
        }
    };
    wait_until_drawn("m9");
    let mut delays = Vec::new();
    for change in 0..CHANGES {
        // Only the cells that differ are drawn, so each mark is a letter that no other has.
        let mark = char::from_u32(0x4E00 + change as u32).unwrap().to_string();
        let began = Instant::now();
        sessions[change * 37 % sessions.len()].user(mark.as_str());
        wait_until_drawn(&mark);
        delays.push(began.elapsed().as_secs_f64() * 1000.0);
        sleep(Duration::from_millis(20));
    }
    drop(board);
    let slow = percentile(delays.clone(), 0.99);
    let detail = format!("median {:.1}", percentile(delays, 0.5));
    report(
        "Append to the board, p99, 10 machines of 20 blocks",
        slow,
        "ms",
        Some(slow <= 50.0),
        &detail,
    );

    let span = Duration::from_secs(40);
    let before = cpu_seconds(here.pid());
    sleep(span);
    let share = (cpu_seconds(here.pid()) - before) / span.as_secs_f64() * 100.0;
    let own = mebibytes(here.pid(), "RssAnon").unwrap();
    report("Idle CPU with those machines", share, "%", None, &format!("{own:.1} MiB of its own"));
}
