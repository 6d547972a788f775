-- In a classifier: the calibrated probability that the rule is right on a row that it decides.
ALTER TABLE rule_evidence ADD COLUMN probability REAL;

-- For a rule about a numeric target: its mean in the covered rows.
ALTER TABLE rule_evidence ADD COLUMN mean REAL;

-- That mean minus the mean of all rows.
ALTER TABLE rule_evidence ADD COLUMN mean_shift REAL;

-- mean_shift times the square root of covered.
ALTER TABLE rule_evidence ADD COLUMN impact REAL;
