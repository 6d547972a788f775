-- For type mixed: the variable's name.
ALTER TABLE vector_values ADD COLUMN name TEXT;
-- For type mixed: integer, real, choice (among numbers) or text (a choice among texts, whose value counts from 1).
ALTER TABLE vector_values ADD COLUMN type TEXT;
-- For a choice: the one chosen, as the spec spells it.
ALTER TABLE vector_values ADD COLUMN choice TEXT;
