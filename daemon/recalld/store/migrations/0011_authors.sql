-- Whose words each text is: 'person', 'agent' or 'unknown'. What the person pasted has an unknown author.

ALTER TABLE journal ADD COLUMN author TEXT NOT NULL DEFAULT 'unknown';
ALTER TABLE journal ADD COLUMN pasted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE memories ADD COLUMN author TEXT NOT NULL DEFAULT 'unknown';
ALTER TABLE memories ADD COLUMN pasted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE summary_lines ADD COLUMN author TEXT NOT NULL DEFAULT 'unknown';
ALTER TABLE summary_lines ADD COLUMN pasted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE history ADD COLUMN author TEXT;      -- of the new text, where `correct` or `supersede` recorded it
ALTER TABLE history ADD COLUMN old_author TEXT;  -- this and the next are of `old_text`
ALTER TABLE history ADD COLUMN old_pasted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE hindsight_documents ADD COLUMN authors TEXT;  -- as in the document's metadata

UPDATE journal SET author = iif(role = 'user', 'person', 'agent') WHERE role IS NOT NULL;

-- No index holds the author, so giving one is no revision.
DROP TRIGGER memory_changed;

-- Nothing recorded who asked for a fact to be kept, or who corrected one.
UPDATE memories SET author = iif(type = 'world', 'person', 'agent')
WHERE type = 'experience' OR (type = 'world' AND role = 'user' AND uid NOT IN (
    SELECT memory FROM history GROUP BY memory
    HAVING sum(action = 'correct') > sum(action = 'restore' AND old_text IS NOT NULL)
));

-- A quotation has the author of what it quotes. Other text is the agent's if any of its evidence is.
UPDATE memories SET author = (
    SELECT CASE WHEN max(f.author = 'person' AND instr(f.text, memories.text)) THEN 'person'
        WHEN max(f.author = 'agent') THEN 'agent' ELSE 'unknown' END
    FROM evidence JOIN memories AS f ON f.id = fact WHERE observation = memories.id
) WHERE type = 'observation';
UPDATE summary_lines SET author = (
    SELECT CASE WHEN max(f.author = 'person' AND instr(f.text, summary_lines.text)) THEN 'person'
        WHEN max(f.author = 'agent') THEN 'agent' ELSE 'unknown' END
    FROM line_evidence JOIN memories AS f ON f.id = fact WHERE line = summary_lines.id
);

CREATE TRIGGER memory_changed AFTER UPDATE ON memories BEGIN
    DELETE FROM revisions WHERE memory = new.id AND project IN (old.project, new.project);
    INSERT INTO revisions (project, memory) SELECT old.project, old.id WHERE old.project != new.project;
    INSERT INTO revisions (project, memory) VALUES (new.project, new.id);
END;

-- One author's copy does not stand for another's. Repeats come back now, and prunes when they are reviewed.
UPDATE memories SET state = 'active', replaced_by = NULL
WHERE state = 'repeat' AND author != (SELECT author FROM memories AS newest WHERE newest.id = memories.replaced_by);
DELETE FROM reviewed_prunes WHERE entry IN (
    SELECT history.id FROM history JOIN memories AS pruned ON pruned.uid = history.memory
    JOIN memories AS keeper ON keeper.uid = history.replaced_by
    WHERE action = 'prune' AND pruned.author != keeper.author
);

-- A message that comes late is linked into its session by its time.
DROP INDEX memories_by_session;
CREATE INDEX memories_by_session ON memories (session, project, epoch);
