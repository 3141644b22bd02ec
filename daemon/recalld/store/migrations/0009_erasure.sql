-- How far each tombstone has been carried out on this database. A restored one lacks the later rows.
CREATE TABLE erasures (
    tombstone TEXT PRIMARY KEY,  -- its salt
    stage INTEGER NOT NULL
) WITHOUT ROWID;

-- Labels that were renamed or merged away. An event that still gives one reaches the same project.
CREATE TABLE former_labels (label TEXT PRIMARY KEY, project INTEGER NOT NULL REFERENCES projects) WITHOUT ROWID;

-- The session's last `cwd`, so that the ignore list also holds for events that give none.
ALTER TABLE sessions ADD COLUMN folder TEXT;
