# 3-SAT: 100 variables and 420 random clauses, which can all be satisfied.
name: sat
data:
  clauses: ../data/clauses.cnf
encoding: {type: binary}
fitness:
  - minimize: unsatisfied(clauses)
search:
  stop: {target: 0}
