//! A search that uses the embedding model. It runs only if `PANEWISE_TEST_MODEL` names the model's folder.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::measure::{medians, percentile, report, time};
use crate::support::{Sandbox, Seeded, model};

const RUNS: usize = 40;
/// No stored turn has these words, so the model is always run.
const QUERY: [&str; 3] = ["recall", "--json", "why were some customers charged twice"];
const WORDS: &str = "the a of to in test build server cache invoice payment queue worker error retry \
    file branch column index request passes fails slow added removed renamed now after before";

pub fn meaning() {
    if model::folder().is_none() {
        return println!("meaning: left out, since PANEWISE_TEST_MODEL is not set");
    }
    let [by_words, mut by_meaning] = [(); 2].map(|()| thousand_turns());
    let began = Instant::now();
    by_meaning.embed();
    report("Embedding a turn", began.elapsed().as_secs_f64(), "ms", None, "of 1,000 turns");

    let [without, with] =
        medians(RUNS, [&|_| by_words.command(&QUERY), &|_| by_meaning.command(&QUERY)]);
    report_added("1,000 turns", with, without);
    let peak = peak_mebibytes(&mut by_meaning.command(&QUERY));
    report("Peak memory of that search's larger process", peak, "MiB", Some(peak <= 100.0), "");

    // Making this many would take half an hour, and copies take as long to search.
    by_meaning.start();
    copy_vectors_up_to(&by_meaning, 50_000);
    let times = (0..RUNS).map(|_| time(&mut by_meaning.command(&QUERY))).collect();
    report_added("50,000 vectors", percentile(times, 0.5), without);
}

fn thousand_turns() -> Sandbox {
    let sandbox = Sandbox::new("model.enabled = false");
    let mut random = Seeded(3);
    for number in 0..50 {
        let session = sandbox.session(&format!("s{number}"));
        for _ in 0..20 {
            session.turn(&english(&mut random, 20), &english(&mut random, 100));
        }
    }
    sandbox.run(&["memory", "import"]);
    sandbox
}

/// The model is not run on made-up words.
fn english(random: &mut Seeded, count: usize) -> String {
    let words: Vec<&str> = WORDS.split(' ').collect();
    Vec::from_iter((0..count).map(|_| words[random.below(words.len() as u64) as usize])).join(" ")
}

fn report_added(size: &str, with: f64, without: f64) {
    let what = format!("Time that the model adds to recall, {size}");
    let detail = format!("{with:.0} ms against {without:.0}");
    report(&what, with - without, "ms", Some(with - without <= 80.0), &detail);
}

/// The copies have no files. They last because nothing changes, so that no worker looks.
fn copy_vectors_up_to(sandbox: &Sandbox, count: u32) {
    let store = rusqlite::Connection::open(sandbox.path("pw/vectors.db")).unwrap();
    let statement = "
        WITH RECURSIVE copies(number) AS (
            SELECT 2 UNION ALL SELECT number + 1 FROM copies
            WHERE number < ?1 / (SELECT sum(length(hashes)) / 8 FROM files)
        )
        INSERT INTO files SELECT owner, path || number, stamp, hashes, vectors FROM copies, files";
    store.execute(statement, [count]).unwrap();
}

/// That of the command or of a child that it has reaped, whichever is larger.
fn peak_mebibytes(command: &mut Command) -> f64 {
    let pid = command.stdout(Stdio::null()).spawn().unwrap().id().cast_signed();
    // SAFETY: an rusage is only numbers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: the status may be null, and the other pointer is to an rusage that outlives the call.
    assert_eq!(unsafe { libc::wait4(pid, std::ptr::null_mut(), 0, &raw mut usage) }, pid);
    usage.ru_maxrss as f64 / 1024.0
}
