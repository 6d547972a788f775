-- The number of rows in front_solutions. If it is above 0, the run has no terms and no solution of its own.
ALTER TABLE runs ADD COLUMN front_size INTEGER NOT NULL DEFAULT 0;

CREATE TABLE front_solutions ( -- The non-dominated solutions of a run with search.pareto.
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    solution INTEGER NOT NULL, -- from 1
    solution_run INTEGER NOT NULL UNIQUE REFERENCES runs ON DELETE CASCADE, -- stores it, with the action `solution`
    PRIMARY KEY (run, solution)
) WITHOUT ROWID;

CREATE VIEW front_terms AS -- Each term's value in each solution of a front, for queries.
SELECT front_solutions.run, solution, position, label, value, unit, contribution
FROM front_solutions JOIN terms ON terms.run = solution_run;
