-- The rules of redaction that the rows of this database have been through. It has one row at most.
CREATE TABLE masking (
    rules TEXT NOT NULL,  -- a hash of the rules
    changed INTEGER NOT NULL,  -- a memory changed, so the indexes may hold a secret
    unmasked_copies TEXT  -- JSON names of folders under backups/. NULL until files and backups have had their turn
);
