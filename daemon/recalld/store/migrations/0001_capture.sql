-- Times in REAL columns are seconds since the epoch; those in TEXT columns are RFC 3339 with their offset.

CREATE TABLE identity (store TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(16))));

CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label TEXT NOT NULL UNIQUE,
    claimed INTEGER NOT NULL,  -- 0 while the project is known by its label alone
    wanted_label TEXT          -- set when that label could not be given
);
INSERT INTO projects (id, label, claimed) VALUES (0, '', 1);  -- the global tier

CREATE TABLE checkouts (
    place TEXT PRIMARY KEY,  -- the main checkout, or the folder itself outside git
    project INTEGER NOT NULL REFERENCES projects,
    origin TEXT,
    root_commit TEXT
) WITHOUT ROWID;

CREATE TABLE folders (path TEXT PRIMARY KEY, project INTEGER NOT NULL REFERENCES projects) WITHOUT ROWID;

CREATE TABLE operations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    project INTEGER REFERENCES projects,
    payload TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',  -- pending, running, done or failed
    attempts INTEGER NOT NULL DEFAULT 0,
    created REAL NOT NULL,
    due REAL,  -- NULL when no further attempt is planned
    claimed REAL,
    finished REAL,
    error TEXT
);
CREATE INDEX unfinished_operations ON operations (id) WHERE state != 'done';

CREATE TABLE job_runs (job TEXT PRIMARY KEY, started REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    name TEXT NOT NULL,
    parent TEXT,
    project INTEGER NOT NULL REFERENCES projects,
    last_event REAL NOT NULL,
    UNIQUE (name, harness)
);

CREATE TABLE harnesses (name TEXT PRIMARY KEY, last_event REAL NOT NULL) WITHOUT ROWID;

CREATE TABLE seen_events (
    session INTEGER NOT NULL REFERENCES sessions,
    event TEXT NOT NULL,
    PRIMARY KEY (session, event)
) WITHOUT ROWID;

CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    uid TEXT NOT NULL,
    session INTEGER NOT NULL REFERENCES sessions,
    key TEXT,
    project INTEGER NOT NULL REFERENCES projects,
    state TEXT NOT NULL,  -- open, ended (waiting for its batch) or closed
    outcome TEXT,         -- the reason of its turn/end, or 'unended'
    prompted INTEGER NOT NULL DEFAULT 0,  -- it has a user's message
    documents TEXT NOT NULL DEFAULT '[]',  -- [project, document id] pairs, for a late abort
    UNIQUE (session, key)
);
CREATE INDEX waiting_turns ON turns (session, state) WHERE state != 'closed';

-- Text waits here from its acknowledgement until the back end has it.
CREATE TABLE journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER REFERENCES turns,  -- NULL for a fact that was retained explicitly
    project INTEGER NOT NULL REFERENCES projects,
    event TEXT,
    role TEXT,
    speaker TEXT,
    text TEXT NOT NULL,
    time TEXT NOT NULL,
    leads INTEGER NOT NULL DEFAULT 0,  -- a prompt that arrived after its turn's end
    operation INTEGER REFERENCES operations,
    document TEXT
);
CREATE INDEX journal_by_turn ON journal (turn);
CREATE INDEX journal_by_operation ON journal (operation);

-- One row per captured message, by a hash of its role and text. It outlives the journal.
CREATE TABLE heard (
    session INTEGER NOT NULL REFERENCES sessions,
    digest BLOB NOT NULL,
    turn INTEGER NOT NULL REFERENCES turns
);
CREATE INDEX heard_by_digest ON heard (session, digest);

CREATE TABLE refusals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    channel TEXT NOT NULL,
    reason TEXT NOT NULL,
    dismissed INTEGER NOT NULL DEFAULT 0,
    size INTEGER NOT NULL,
    payload TEXT NOT NULL
);

-- What each session has been told, so that nothing is given twice.
CREATE TABLE given (
    session TEXT NOT NULL,
    digest BLOB NOT NULL,
    part TEXT NOT NULL,
    text TEXT,  -- kept for a standing line, so that it can be withdrawn
    time REAL NOT NULL,
    PRIMARY KEY (session, digest, part)
) WITHOUT ROWID;
CREATE TABLE resets (session TEXT PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;
