-- The scheduler's first nightly run is the first that falls after this.
INSERT INTO counters VALUES ('marks.upkeep_began', CAST(strftime('%s', 'now') AS INTEGER));

CREATE TABLE nightly_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    operation TEXT NOT NULL UNIQUE,  -- the operation's uid, so that a second attempt goes on with the same run
    started REAL NOT NULL,
    finished REAL,
    undone REAL,
    backup TEXT,
    report TEXT  -- JSON: counts by tier, and no memory's text
);

-- What was done to each fact and why, on either back end.
CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project INTEGER NOT NULL REFERENCES projects,
    memory TEXT NOT NULL,
    action TEXT NOT NULL,
    reason TEXT NOT NULL,
    time REAL NOT NULL,
    old_text TEXT,     -- for a correction
    replaced_by TEXT,  -- the fact that took its place
    run INTEGER REFERENCES nightly_runs ON DELETE SET NULL
);
CREATE INDEX history_by_memory ON history (project, memory);
CREATE INDEX history_by_run ON history (run) WHERE run IS NOT NULL;

-- Built-in models that the user has deleted, and that so do not come back by themselves.
CREATE TABLE declined_models (
    project INTEGER NOT NULL REFERENCES projects,
    model TEXT NOT NULL,
    PRIMARY KEY (project, model)
) WITHOUT ROWID;

-- The rest belongs to the embedded back end.

-- Lets listings page by date, and count, without reading rows.
DROP INDEX memories_by_state;
CREATE INDEX memories_by_state ON memories (project, state, type, epoch);

-- The part of a fact that reads like something lasting. Observations are chosen among these.
CREATE TABLE claims (
    fact INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    kind TEXT NOT NULL,
    weight REAL NOT NULL,
    change INTEGER NOT NULL,  -- how plainly it is worded as a change to something earlier
    quote TEXT NOT NULL,
    terms TEXT NOT NULL
);
CREATE INDEX claims_by_project ON claims (project);

CREATE TABLE consolidations (
    project INTEGER PRIMARY KEY REFERENCES projects,
    scanned INTEGER NOT NULL DEFAULT 0,  -- the last revision that was searched for claims
    rules INTEGER NOT NULL,              -- the version of the rules that it was searched with
    settled TEXT,                        -- the revision and settings for which the observations are right
    basis TEXT                           -- a hash of what they were made from
);

-- An observation's text is its row of `memories`.
CREATE TABLE observations (
    memory INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE,
    kind TEXT NOT NULL,
    rank INTEGER NOT NULL
);
CREATE TABLE evidence (
    observation INTEGER NOT NULL REFERENCES memories ON DELETE CASCADE,
    fact INTEGER NOT NULL,
    PRIMARY KEY (observation, fact)
) WITHOUT ROWID;
CREATE INDEX evidence_by_fact ON evidence (fact);

CREATE TABLE summaries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project INTEGER NOT NULL REFERENCES projects,
    kind TEXT NOT NULL,  -- model or page
    uid TEXT NOT NULL,
    folder TEXT NOT NULL,
    name TEXT NOT NULL,
    source_query TEXT NOT NULL,
    max_tokens INTEGER NOT NULL,
    revision INTEGER,  -- the tier's latest when the content was made; NULL after a change to the recipe
    basis TEXT,        -- a hash of what an LLM wrote the content from
    refreshed REAL,
    UNIQUE (project, kind, uid)
);
CREATE TABLE summary_lines (
    id INTEGER PRIMARY KEY,
    summary INTEGER NOT NULL REFERENCES summaries ON DELETE CASCADE,
    text TEXT NOT NULL,
    time TEXT NOT NULL,
    source TEXT  -- JSON, where the line is a quotation
);
CREATE INDEX summary_lines_by_summary ON summary_lines (summary);
CREATE TABLE line_evidence (
    line INTEGER NOT NULL REFERENCES summary_lines ON DELETE CASCADE,
    fact INTEGER NOT NULL,
    PRIMARY KEY (line, fact)
) WITHOUT ROWID;
CREATE INDEX line_evidence_by_fact ON line_evidence (fact);

-- However a fact is retired, changed, moved or deleted, what was derived from it goes in the same transaction.
CREATE VIEW lapsed_facts AS SELECT NULL AS id WHERE 0;
CREATE TRIGGER fact_lapsed INSTEAD OF INSERT ON lapsed_facts BEGIN
    DELETE FROM claims WHERE fact = new.id;
    UPDATE consolidations SET basis = NULL WHERE project IN
        (SELECT project FROM evidence JOIN memories ON id = observation WHERE fact = new.id);
    DELETE FROM memories WHERE id IN (SELECT observation FROM evidence WHERE fact = new.id);
    UPDATE summaries SET basis = NULL WHERE id IN
        (SELECT summary FROM line_evidence JOIN summary_lines ON id = line WHERE fact = new.id);
    DELETE FROM summary_lines WHERE id IN (SELECT line FROM line_evidence WHERE fact = new.id);
END;
CREATE TRIGGER fact_changed AFTER UPDATE OF state, text, project ON memories
WHEN old.type != 'observation'
AND (new.state NOT IN ('active', 'repeat') OR new.text != old.text OR new.project != old.project) BEGIN
    INSERT INTO lapsed_facts VALUES (old.id);
END;
-- A fact that was said again still holds, so its observation stays until the newer one has taken over.
CREATE TRIGGER fact_repeated AFTER UPDATE OF state ON memories WHEN new.state = 'repeat' BEGIN
    DELETE FROM claims WHERE fact = old.id;
END;
CREATE TRIGGER fact_deleted AFTER DELETE ON memories WHEN old.type != 'observation' BEGIN
    INSERT INTO lapsed_facts VALUES (old.id);
END;
