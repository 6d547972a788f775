# De Jong's F5: Shekel's 25 narrow holes in a plain. The deepest is 0.998004, near (-32, -32).
name: foxholes
data:
  holes: ../data/foxholes.csv
encoding: {type: real, length: 2, bounds: [-65.536, 65.536]}
fitness:
  - minimize: 1 / (0.002 + sum(1 / (depth + (x[0] - east)**6 + (x[1] - north)**6)))
search:
  stop: {target: 0.998004}
