//! How much memory one request, or one client, can make the sidecar take.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::measure::{mebibytes, report};
use crate::support::{Sandbox, write};

const TARGET_MIB: f64 = 64.0;
/// With the envelope, this is just within a request's limit.
const PARAMS_BYTES: usize = (8 << 20) - 200;
const TIME_TO_PILE_UP: Duration = Duration::from_secs(2);

struct Load {
    what: &'static str,
    request: String,
    /// More than one are sent without reading any answer.
    count: usize,
}

fn request(method: &str, params: &str) -> String {
    format!(r#"{{"id":1,"method":"{method}","params":{{"block":"b0",{params}}}}}"#) + "\n"
}

fn list_of(item: &str) -> String {
    format!("[{}{item}]", format!("{item},").repeat(PARAMS_BYTES / (item.len() + 1) - 1))
}

fn loads() -> Vec<Load> {
    let objects = list_of(r#"{"a":0}"#);
    let words = "word ".repeat(PARAMS_BYTES / 5);
    let load = |what, method, params: String, count| Load {
        what,
        request: request(method, &params),
        count,
    };
    vec![
        load(
            "small objects, ignored",
            "memory.search",
            format!(r#""agent":"a","query":"q","x":{objects}"#),
            1,
        ),
        load(
            "small objects as context",
            "task.narrate",
            format!(r#""event":"e","kind":"background_task","context":{objects}"#),
            1,
        ),
        load(
            "short entries",
            "block.activity",
            format!(r#""entries":{}"#, list_of(r#""[tool] a""#)),
            1,
        ),
        load("one long message", "task.title", format!(r#""user_message":"{words}""#), 1),
        load("one long query", "memory.search", format!(r#""agent":"a","query":"{words}""#), 1),
        load("20 long inputs, unread", "block.input", format!(r#""text":"{words}""#), 20),
        load("600 lists, unread", "block.list", r#""all":true"#.into(), 600),
    ]
}

pub fn clients() {
    for load in loads() {
        let sandbox = Sandbox::started("");
        for number in 0..300 {
            sandbox.call("block.open", json!({"block": format!("b{number}")}));
        }
        // This resets the process's peak to what it holds now.
        write(format!("/proc/{}/clear_refs", sandbox.pid()).as_ref(), "5");
        let before = mebibytes(sandbox.pid(), "VmRSS").unwrap();

        let mut stream = UnixStream::connect(sandbox.socket()).unwrap();
        stream.set_write_timeout(Some(TIME_TO_PILE_UP)).unwrap();
        for _ in 0..load.count {
            // A sidecar that stops reading is holding to its bounds.
            if stream.write_all(load.request.as_bytes()).is_err() {
                break;
            }
        }
        if load.count == 1 {
            let answer = BufReader::new(&stream).lines().next().unwrap().unwrap();
            assert!(answer.contains(r#""result""#), "{answer:.200}");
        } else {
            sleep(TIME_TO_PILE_UP);
        }

        let more = mebibytes(sandbox.pid(), "VmHWM").unwrap() - before;
        report(
            &format!("One client: {}", load.what),
            more,
            "MiB",
            Some(more <= TARGET_MIB),
            "more at its peak",
        );
    }
}
