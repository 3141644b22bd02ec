-- Tell a repository from the next one in its folder, and remember what a folder held before.

ALTER TABLE checkouts ADD COLUMN is_git INTEGER NOT NULL DEFAULT 0;
ALTER TABLE checkouts ADD COLUMN stamp TEXT;  -- the inode and creation time of the repository, or of a plain folder
ALTER TABLE checkouts ADD COLUMN verified INTEGER NOT NULL DEFAULT 0;  -- 0 if a looser rule chose its project
UPDATE checkouts SET is_git = 1 WHERE origin IS NOT NULL OR root_commit IS NOT NULL;

CREATE INDEX checkouts_by_project ON checkouts (project);
CREATE INDEX folders_by_project ON folders (project);

CREATE TABLE former_checkouts (
    place TEXT NOT NULL,
    project INTEGER NOT NULL REFERENCES projects,
    origin TEXT,
    root_commit TEXT,
    is_git INTEGER NOT NULL,
    stamp TEXT,
    departed INTEGER NOT NULL  -- 1 if it left for another project, 0 if something else took its folder
);

-- Names that no rename changes. A project also has those of the projects that were merged or imported into it.
CREATE TABLE project_uids (
    uid TEXT PRIMARY KEY DEFAULT (lower(hex(randomblob(16)))),
    project INTEGER NOT NULL REFERENCES projects,
    born_as INTEGER  -- the id of the project that it was made for, unless it was imported
) WITHOUT ROWID;
CREATE INDEX project_uids_by_project ON project_uids (project);
-- A project that exists already gets the same one here as in any backup of this database.
INSERT INTO project_uids SELECT iif(id, store || '-' || id, 'global'), id, id FROM projects, identity;
CREATE TRIGGER project_gets_uid AFTER INSERT ON projects BEGIN
    INSERT INTO project_uids (project, born_as) VALUES (new.id, new.id);
END;

-- Two projects that were kept apart, and may be one.
CREATE TABLE doubts (
    project INTEGER NOT NULL REFERENCES projects,
    other TEXT NOT NULL REFERENCES project_uids ON DELETE CASCADE,
    reason TEXT NOT NULL,
    time REAL NOT NULL DEFAULT (strftime('%s', 'now')),
    PRIMARY KEY (project, other)
) WITHOUT ROWID;

-- An import could give a former label to a new project, which may have been written to since.
INSERT INTO doubts (project, other, reason)
SELECT id, uid, 'import' FROM projects JOIN former_labels USING (label)
JOIN project_uids ON project_uids.project = former_labels.project;
DELETE FROM former_labels WHERE label IN (SELECT label FROM projects);

ALTER TABLE hindsight_documents ADD COLUMN scoped INTEGER NOT NULL DEFAULT 0;  -- 0 if the bank chose its observation scope

-- Facts that were retired in favour of one that is now erased, until the back end has them back.
CREATE TABLE displaced (
    project INTEGER NOT NULL REFERENCES projects,
    memory TEXT NOT NULL,
    PRIMARY KEY (project, memory)
) WITHOUT ROWID;

-- A prune that is not here was made under looser rules, or was imported, and its two texts have yet to be compared.
CREATE TABLE reviewed_prunes (entry INTEGER PRIMARY KEY REFERENCES history ON DELETE CASCADE);

-- Each prompt asks whether a tier's corrections have changed, and most of its history is prunes.
CREATE INDEX curations ON history (project) WHERE action != 'prune';

-- Spacing alone can change a command. Those that do say the same are folded again at the next consolidation.
UPDATE memories SET state = 'active', replaced_by = NULL
WHERE state = 'repeat' AND text != (SELECT text FROM memories AS newest WHERE newest.id = memories.replaced_by);

-- The rules of redaction that the rows of this database have been through. It has one row at most.
CREATE TABLE masking (
    rules TEXT NOT NULL,  -- a hash of the rules
    changed INTEGER NOT NULL,  -- a memory changed, so the indexes may hold a secret
    unmasked_copies TEXT  -- JSON names of folders under backups/. NULL until files and backups have had their turn
);

-- A standing line is now known by its heading and its line breaks too. Under its old digest, a running session
-- would be told that it no longer holds. Without one, it is given once more.
DELETE FROM given WHERE text IS NOT NULL;
