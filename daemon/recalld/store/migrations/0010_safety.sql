-- What tells a project from a later one with its label. A merge leaves the target with the ids of both.
-- Projects that exist already get the same id here as in any backup of this database.
CREATE TABLE project_uids (uid TEXT PRIMARY KEY, project INTEGER NOT NULL REFERENCES projects) WITHOUT ROWID;
INSERT INTO project_uids SELECT iif(id, store || '-' || id, 'global'), id FROM projects, identity;
CREATE TRIGGER project_added AFTER INSERT ON projects BEGIN
    INSERT INTO project_uids VALUES (lower(hex(randomblob(16))), new.id);
END;

-- Facts that were retired in favour of one that is now erased, until the back end has them back.
CREATE TABLE displaced (
    project INTEGER NOT NULL REFERENCES projects,
    memory TEXT NOT NULL,
    PRIMARY KEY (project, memory)
) WITHOUT ROWID;
