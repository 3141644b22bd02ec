-- The embedded back end's record. A row is one message, or one passage of a long message.
CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,  -- the id that users see
    project INTEGER NOT NULL REFERENCES projects,
    type TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'active',  -- only an active memory is recalled
    replaced_by INTEGER,
    time TEXT NOT NULL,
    epoch REAL NOT NULL,
    role TEXT,
    speaker TEXT,
    harness TEXT,
    session TEXT,
    event TEXT,
    turn TEXT,
    document TEXT NOT NULL,
    passage INTEGER NOT NULL,  -- its place within the message, from 0
    previous INTEGER,          -- the memory before it in the conversation
    form TEXT NOT NULL,
    fingerprint BLOB NOT NULL,  -- equal for exact repeats
    text TEXT NOT NULL
);
CREATE INDEX memories_by_fingerprint ON memories (project, fingerprint);
CREATE INDEX memories_by_session ON memories (session, project);
CREATE INDEX memories_by_state ON memories (project, state, type);
CREATE INDEX memories_by_document ON memories (document);
CREATE INDEX replies ON memories (previous) WHERE form = 'reply';
CREATE INDEX memories_by_replacement ON memories (replaced_by) WHERE replaced_by IS NOT NULL;

-- The latest change to each memory, deleted ones included. Whatever is derived from memories keeps
-- the last number that it has seen, so any write reaches the indexes and 0 means "rebuild".
CREATE TABLE revisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    project INTEGER NOT NULL,
    memory INTEGER NOT NULL,
    UNIQUE (memory, project)
);
CREATE INDEX revisions_by_project ON revisions (project, number);

CREATE TRIGGER memory_added AFTER INSERT ON memories BEGIN
    INSERT INTO revisions (project, memory) VALUES (new.project, new.id);
END;
CREATE TRIGGER memory_changed AFTER UPDATE ON memories BEGIN
    DELETE FROM revisions WHERE memory = new.id AND project IN (old.project, new.project);
    INSERT INTO revisions (project, memory) SELECT old.project, old.id WHERE old.project != new.project;
    INSERT INTO revisions (project, memory) VALUES (new.project, new.id);
END;
CREATE TRIGGER memory_deleted AFTER DELETE ON memories BEGIN
    DELETE FROM revisions WHERE memory = old.id AND project = old.project;
    INSERT INTO revisions (project, memory) VALUES (old.project, old.id);
END;
