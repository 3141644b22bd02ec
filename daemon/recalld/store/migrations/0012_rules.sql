-- What was heard that may be a rule, or may end one. It is filled from the journal, so both back ends have it.
CREATE TABLE rules (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,  -- the id that users see
    project INTEGER NOT NULL REFERENCES projects,  -- where it was said
    everywhere INTEGER NOT NULL,  -- it is in the global tier
    state TEXT NOT NULL,  -- standing, suggested, accepted (it is a note now), dismissed, or change (it may end a rule)
    quote TEXT NOT NULL,
    author TEXT NOT NULL,
    time TEXT NOT NULL,
    origin TEXT NOT NULL,  -- the uid of its turn, or the document of a fact that was kept on request
    session TEXT,
    event TEXT,
    score REAL,    -- NULL unless it was found by its wording
    decided REAL,  -- when someone last accepted, dismissed, moved or quoted it
    edited TEXT,   -- the text that it was accepted with, if that is not the quote
    verdict INTEGER  -- whether the LLM takes a suggestion for a rule
);
CREATE INDEX rules_by_project ON rules (project, state);
CREATE INDEX rules_by_origin ON rules (origin);
CREATE INDEX global_rules ON rules (state, project) WHERE everywhere;

-- Whatever is worked out from the table holds until this count or the latest number changes.
INSERT INTO counters VALUES ('marks.rules_rewritten', 0);
CREATE TRIGGER rule_changed AFTER UPDATE ON rules BEGIN
    UPDATE counters SET value = value + 1 WHERE name = 'marks.rules_rewritten';
END;
CREATE TRIGGER rule_deleted AFTER DELETE ON rules BEGIN
    UPDATE counters SET value = value + 1 WHERE name = 'marks.rules_rewritten';
END;

-- What stood is suggested. The daemon then hears the stored messages again, and what is plainly a rule stands.
INSERT OR IGNORE INTO rules (id, project, everywhere, state, quote, author, time, origin, session, event)
SELECT substr(line.uid, 1, 12), line.project, line.project = 0, 'suggested', line.text, line.author, fact.time,
    coalesce(fact.turn, fact.document), fact.session, fact.event
FROM memories AS line JOIN evidence ON observation = line.id JOIN memories AS fact ON fact.id = evidence.fact
WHERE line.type = 'observation' AND line.state = 'active'
ORDER BY instr(fact.text, line.text) = 0, fact.author != line.author, fact.epoch DESC;

-- A running session would be told that each of those lines was withdrawn, even if it still stands as a rule.
DELETE FROM given WHERE part = 'models';

ALTER TABLE model_notes ADD COLUMN written REAL;

DROP TRIGGER fact_repeated;
DROP TRIGGER fact_lapsed;
DROP TABLE claims;
DROP TABLE consolidations;
CREATE TRIGGER fact_lapsed INSTEAD OF INSERT ON lapsed_facts BEGIN
    DELETE FROM memories WHERE id IN (SELECT observation FROM evidence WHERE fact = new.id);
    UPDATE summaries SET basis = NULL WHERE id IN
        (SELECT summary FROM line_evidence JOIN summary_lines ON id = line WHERE fact = new.id);
    DELETE FROM summary_lines WHERE id IN (SELECT line FROM line_evidence WHERE fact = new.id);
END;
