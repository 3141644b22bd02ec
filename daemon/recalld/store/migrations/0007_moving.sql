-- Documents that an import has begun to put on a Hindsight server. One that is there and not here is complete.
CREATE TABLE hindsight_imports (
    bank TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (bank, document)
) WITHOUT ROWID;
