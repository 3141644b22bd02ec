-- One row per message of a harness's history that is accounted for. It is paired with one row of `heard`:
-- the one that storing it made, or that of the same message as it was captured live.
CREATE TABLE backfilled (
    fingerprint BLOB PRIMARY KEY,
    turn INTEGER NOT NULL REFERENCES turns,
    digest BLOB NOT NULL
) WITHOUT ROWID;
CREATE INDEX backfilled_by_turn ON backfilled (turn, digest);
