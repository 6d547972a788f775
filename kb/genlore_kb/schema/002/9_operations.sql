CREATE TABLE audit_log ( -- Who read, exported, changed, deleted or erased what. A record outlives what it names.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at TEXT NOT NULL, -- when the change was committed, or the call ended
    caller TEXT NOT NULL, -- the token's name, local:USER or server:retention; empty without a valid token
    method TEXT NOT NULL, -- the RPC
    action TEXT NOT NULL, -- read, export, change, delete or erase
    outcome TEXT NOT NULL, -- the gRPC status, such as OK or PERMISSION_DENIED
    collection TEXT NOT NULL, -- empty if the call concerned no existing collection, or the whole file
    runs TEXT NOT NULL, -- JSON list of run ids
    datasets TEXT NOT NULL, -- JSON list of dataset ids, as in the API
    rules TEXT NOT NULL, -- JSON list of rule ids
    call_count INTEGER NOT NULL -- identical calls within about a second share a record
);
CREATE INDEX audit_log_by_time ON audit_log (created_at);
CREATE INDEX audit_log_by_collection ON audit_log (collection, created_at);

-- If the name mentions an erased person: what replaces it in audit_log when the collection is deleted.
ALTER TABLE collections ADD COLUMN redacted_name TEXT;

CREATE TABLE page_token_key ( -- The one key that encrypts page tokens. It grants no access.
    secret BLOB NOT NULL
);
INSERT INTO page_token_key VALUES (randomblob(32));
