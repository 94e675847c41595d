CREATE TABLE facts (
    topic TEXT NOT NULL,
    key   TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (topic, key)
) WITHOUT ROWID;

-- What a block keeps across restarts, as JSON.
CREATE TABLE blocks (
    id      TEXT PRIMARY KEY,
    hosted  INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    saved   TEXT NOT NULL
);
CREATE INDEX blocks_hosted ON blocks (updated) WHERE hosted;

CREATE TABLE spend (
    day    TEXT PRIMARY KEY,
    calls  INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    usd    REAL NOT NULL
);

-- A hidden range starts at the record that matches one of these, and ends at the next ordinary prompt.
CREATE TABLE hidden_inputs (
    hash       TEXT NOT NULL,
    long       INTEGER NOT NULL, -- too long for a person to type the same by chance
    block      TEXT NOT NULL,
    transcript TEXT NOT NULL,
    size       INTEGER NOT NULL, -- of the transcript, when the input was announced
    announced  INTEGER NOT NULL,
    offset     INTEGER,          -- of the record that matched
    record     TEXT              -- its id, by which copies of it are known
);
CREATE INDEX hidden_inputs_by_hash ON hidden_inputs (hash);
CREATE INDEX hidden_inputs_awaited ON hidden_inputs (transcript) WHERE offset IS NULL;

-- Every turn that was ever recorded, so that none is recorded twice and a forgotten one stays so.
CREATE TABLE turns (
    id     TEXT PRIMARY KEY,
    path   TEXT,            -- below the memory folder; NULL once forgotten
    extent INTEGER NOT NULL -- how many of its events the file has; 0 until it is written
) WITHOUT ROWID;

-- Where recording goes on in each transcript: at the opener of the latest turn seen.
CREATE TABLE cursors (
    transcript TEXT PRIMARY KEY,
    cursor     TEXT NOT NULL
) WITHOUT ROWID;

-- Turns that wait for a summary.
CREATE TABLE jobs (
    turn     TEXT PRIMARY KEY,
    queued   INTEGER NOT NULL,
    due      INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    job      TEXT NOT NULL
);
CREATE INDEX jobs_by_due ON jobs (due);
