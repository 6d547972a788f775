# De Jong's F1: one smooth bowl. The least is 0.
name: sphere
encoding: {type: real, length: 3, bounds: [-5.12, 5.12]}
fitness:
  - minimize: sum(x**2)
search:
  stop: {target: 1e-6}
