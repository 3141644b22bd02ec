-- What recent prompts were told, and why. It is bounded, and nothing else depends on it.
CREATE TABLE injections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    session TEXT NOT NULL,
    project INTEGER NOT NULL,
    entry TEXT NOT NULL  -- JSON, with redacted excerpts of the prompt and the memories
);
CREATE INDEX injections_by_session ON injections (session);

-- Counts for the dashboard's plot, by hours since the epoch.
CREATE TABLE activity (
    hour INTEGER PRIMARY KEY,
    turns INTEGER NOT NULL DEFAULT 0,
    injections INTEGER NOT NULL DEFAULT 0
);
CREATE TRIGGER turn_retained AFTER UPDATE OF documents ON turns
WHEN old.documents = '[]' AND new.documents != '[]' BEGIN
    INSERT INTO activity (hour, turns) VALUES (strftime('%s', 'now') / 3600, 1)
    ON CONFLICT (hour) DO UPDATE SET turns = turns + 1;
END;
