# De Jong's F3: flat steps, with no slope to follow. The least is 0.
name: step
encoding: {type: real, length: 5, bounds: [-5.12, 5.12]}
fitness:
  - minimize: 6 * n + sum(floor(x))
search:
  stop: {target: 0}
