# An ordered list of rules that predicts who fails, with its held-out accuracy.
name: pass-or-fail
data:
  students: ../data/term-autumn.csv
let:
  fails: grade < 50
encoding: {type: rules, then: fails, keep: classifier}
