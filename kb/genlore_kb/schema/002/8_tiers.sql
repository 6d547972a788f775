-- The term's tier. Any gain in a higher tier outranks every lower one.
ALTER TABLE terms ADD COLUMN priority INTEGER NOT NULL DEFAULT 0;
