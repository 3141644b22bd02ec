-- The notes themselves are in Markdown files. These tables hold only what a file cannot say.

-- Text that was replaced in, or removed from, a notes file.
CREATE TABLE note_history (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL REFERENCES projects,
    key TEXT NOT NULL,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    date TEXT,
    change TEXT NOT NULL,  -- replaced or forgotten
    time TEXT NOT NULL,
    UNIQUE (project, time, key, text)
);

-- A hash of what a model last wrote under a key. Other text there is a person's correction.
CREATE TABLE model_notes (
    project INTEGER NOT NULL REFERENCES projects,
    key_digest BLOB NOT NULL,
    text_digest BLOB NOT NULL,
    PRIMARY KEY (project, key_digest)
) WITHOUT ROWID;

-- Files that were imported, so that a second import does not revive what was deleted since.
CREATE TABLE note_imports (
    project INTEGER NOT NULL REFERENCES projects,
    digest BLOB NOT NULL,
    PRIMARY KEY (project, digest)
) WITHOUT ROWID;
