//! A terminal server's side of the API: it opens a block, streams an agent's output into it, sends a
//! hidden turn, and prints what it is told.
//!
//! Start the sidecar with `panewise start`, then run `cargo run --example host`.

use std::error::Error;
use std::io::Write;

use panewise::Client;
use panewise::protocol::{Block, Event, Generated};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

struct Pane {
    sidecar: Client,
    id: String,
    stream: tempfile::NamedTempFile,
}

impl Pane {
    /// Announces an input, then writes it and the agent's reply to the pane's stream.
    fn exchange(&mut self, input: &str, hidden: bool, reply: &str) -> Result<()> {
        self.sidecar.call::<Value>(
            "block.input",
            json!({"block": self.id, "text": input, "hidden": hidden}),
        )?;
        // `stream-json` does not echo the input, so the host writes that record itself.
        writeln!(
            self.stream,
            "{}",
            json!({"type": "user", "message": {"role": "user", "content": input}})
        )?;
        writeln!(
            self.stream,
            "{}",
            json!({"type": "assistant", "message": {"content": [{"type": "text", "text": reply}]}})
        )?;
        writeln!(self.stream, "{}", json!({"type": "result", "is_error": false}))?;
        self.sidecar.call::<Value>("sync", ())?;
        Ok(())
    }

    fn title(&mut self) -> Result<Generated> {
        Ok(self.sidecar.call("task.title", json!({"block": self.id}))?)
    }
}

fn main() -> Result<()> {
    let id = format!("example-{}", std::process::id());
    let (events, ours) = (Client::connect()?.subscribe()?, id.clone());
    let listener = std::thread::spawn(move || -> Result<()> {
        for event in events {
            match event? {
                Event::BlockUpdated { block, .. } if block.id == ours => println!(
                    "event: {}, titled {:?}, last asked {:?}",
                    block.state, block.title, block.last_prompt
                ),
                Event::BlockEnded { block, .. } if block.id == ours => break,
                _ => {}
            }
        }
        Ok(())
    });

    let mut pane =
        Pane { sidecar: Client::connect()?, id, stream: tempfile::NamedTempFile::new()? };
    let open = json!({"block": pane.id, "transcript": pane.stream.path(), "format": "claude-stream", "agent": "example"});
    pane.sidecar.call::<Block>("block.open", open)?;

    pane.exchange("Fix the refund rounding", false, "refund() rounds half to even now.")?;
    pane.exchange("Remember: this ledger uses integer cents.", true, "Noted: integer cents.")?;
    println!("a title during the hidden turn: {}", pane.title()?.outcome);
    pane.exchange("Now cover the zero-fee case", false, "Added test_zero_fee.")?;
    let title = pane.title()?;
    println!("a title after it: {} {:?}", title.outcome, title.text.or(title.reason));

    pane.sidecar.call::<Value>("block.close", json!({"block": pane.id}))?;
    listener.join().map_err(|_| "the listener panicked")?
}
