//! Removes a text from everywhere in `state.db`, old copies included.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::database::Store;

type Mask<'a> = &'a dyn Fn(&str) -> String;

struct Rewrite {
    old: String,
    new: String,
}

impl Store {
    /// Rewrites every stored text through `mask`, and leaves no old copy in the file.
    pub fn scrub(&self, mask: Mask) -> Result<()> {
        self.scrub_column("facts", "value", mask)?;
        self.scrub_column("blocks", "saved", mask)?;
        self.scrub_column("jobs", "job", mask)?;
        self.with_connection(|connection| connection.execute_batch("VACUUM"))?;
        self.purge_log()
    }

    fn scrub_column(&self, table: &str, column: &str, mask: Mask) -> Result<()> {
        let query = format!("SELECT {column} FROM {table}");
        let rewrites = self.rows(&query, [], |row| Ok(rewrite_of(row.get(0)?, mask)))?;
        let statement = format!("UPDATE {table} SET {column} = ?2 WHERE {column} = ?1");
        for rewrite in rewrites.into_iter().flatten() {
            self.execute(&statement, [rewrite.old, rewrite.new])?;
        }
        Ok(())
    }

    /// Deleted rows are zeroed in the database, but stay in its write-ahead log until this.
    pub fn purge_log(&self) -> Result<()> {
        let is_busy = self.value("PRAGMA wal_checkpoint(TRUNCATE)", [])? == Some(true);
        ensure!(!is_busy, "state.db is busy, so old copies remain in it; run the command again");
        Ok(())
    }
}

/// `None` if the mask changes nothing. A JSON object is masked string by string, to keep it valid.
fn rewrite_of(old: String, mask: Mask) -> Option<Rewrite> {
    if let Ok(json @ Value::Object(_)) = serde_json::from_str(&old) {
        let mut masked = json.clone();
        mask_strings(&mut masked, mask);
        return if masked == json { None } else { Some(Rewrite { old, new: masked.to_string() }) };
    }
    let new = mask(&old);
    if new == old { None } else { Some(Rewrite { old, new }) }
}

fn mask_strings(value: &mut Value, mask: Mask) {
    match value {
        Value::String(text) => *text = mask(text),
        Value::Array(items) => {
            for item in items {
                mask_strings(item, mask);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                mask_strings(field, mask);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
