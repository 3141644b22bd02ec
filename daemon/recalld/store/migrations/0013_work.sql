-- When and on which branch each turn took place, and what it did. It lies in the home with either back end.

ALTER TABLE turns ADD COLUMN began REAL;  -- this and `said` are NULL while nothing of the turn is kept
ALTER TABLE turns ADD COLUMN said REAL;   -- the time of its last message
ALTER TABLE turns ADD COLUMN branch TEXT;
ALTER TABLE sessions ADD COLUMN said REAL;  -- the latest of its turns'
CREATE INDEX turns_by_uid ON turns (uid);
CREATE INDEX turns_by_session ON turns (session, said) WHERE said IS NOT NULL;
CREATE INDEX turns_by_time ON turns (project, said) WHERE said IS NOT NULL;
CREATE INDEX turns_by_branch ON turns (project, branch, said) WHERE branch IS NOT NULL;
CREATE INDEX sessions_by_time ON sessions (said) WHERE said IS NOT NULL;
CREATE INDEX sessions_by_project ON sessions (project, said) WHERE said IS NOT NULL;
CREATE INDEX subagents ON sessions (parent) WHERE parent IS NOT NULL;

CREATE TRIGGER turn_dated AFTER UPDATE OF said ON turns WHEN new.said IS NOT old.said BEGIN
    UPDATE sessions SET said = (SELECT max(said) FROM turns WHERE session = new.session AND said IS NOT NULL)
    WHERE id = new.session;
END;

CREATE TABLE edits (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL REFERENCES turns,
    project INTEGER NOT NULL REFERENCES projects,
    path TEXT NOT NULL,  -- relative to the checkout
    name TEXT NOT NULL,  -- its last part
    checksum INTEGER,    -- of the file as the turn left it, if that was seen
    UNIQUE (turn, path)
);
CREATE INDEX edits_by_name ON edits (project, name);
CREATE INDEX edits_by_path ON edits (project, path);

-- A turn's commands in the order of their last runs, each with the result of that run.
CREATE TABLE commands (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL REFERENCES turns,
    project INTEGER NOT NULL REFERENCES projects,
    command TEXT NOT NULL,
    ok INTEGER NOT NULL,
    said REAL NOT NULL,
    UNIQUE (turn, command)
);
CREATE INDEX commands_by_text ON commands (project, command, said);

-- A server has the times of its turns, so their session's last event stands in for them.
UPDATE turns SET (began, said) = (SELECT last_event, last_event FROM sessions WHERE id = turns.session)
WHERE uid IN (SELECT substr(document, 1, 32) FROM hindsight_documents) AND coalesce(outcome, '') NOT LIKE 'aborted%';

UPDATE turns SET began = times.began, said = times.said FROM (
    SELECT turn, min(epoch) AS began, max(epoch) AS said FROM (
        SELECT turn, epoch FROM memories WHERE turn IS NOT NULL AND state != 'aborted'
        UNION ALL SELECT uid, (julianday(time) - 2440587.5) * 86400 FROM journal JOIN turns ON turns.id = turn
    ) GROUP BY turn
) AS times WHERE times.turn = turns.uid;
