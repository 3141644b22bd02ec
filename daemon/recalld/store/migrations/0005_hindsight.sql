-- What this daemon has sent to a Hindsight server. The text itself waits in the journal until it is stored.
CREATE TABLE hindsight_documents (
    id INTEGER PRIMARY KEY,
    bank TEXT NOT NULL,
    document TEXT NOT NULL,
    project INTEGER NOT NULL,
    session TEXT,
    operation TEXT,  -- the server's operation that carries it, or NULL once it is stored
    UNIQUE (document, bank)
);
CREATE INDEX hindsight_documents_by_session ON hindsight_documents (session);
CREATE INDEX hindsight_documents_in_flight ON hindsight_documents (operation) WHERE operation IS NOT NULL;

-- The server forgets an operation's attempts at each retry, so the sweep counts its own.
CREATE TABLE hindsight_retries (operation TEXT PRIMARY KEY, tries INTEGER NOT NULL, time REAL NOT NULL) WITHOUT ROWID;

-- The server does not call a model stale after its recipe is changed or its content is cleared.
CREATE TABLE hindsight_stale (
    bank TEXT NOT NULL,
    model TEXT NOT NULL,
    refreshed TEXT,  -- it is stale for as long as this is the time of its last refresh
    PRIMARY KEY (bank, model)
) WITHOUT ROWID;
