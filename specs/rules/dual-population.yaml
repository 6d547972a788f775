# Yan and Wang's method, on made-up teaching evaluations. A second run is held against the first one's rules.
name: evaluations
data:
  evaluations: ../data/evaluations.csv
encoding: {type: rules, then: overall, keep: 8}
fitness:
  - {maximize: confidence, weight: 1}
  - {maximize: relative_coverage, weight: 1}
  - {maximize: credibility, weight: 1}
search: {algorithm: dual-population}
