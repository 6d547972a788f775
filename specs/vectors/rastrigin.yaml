# Rastrigin's function: a local minimum near every whole step from the best. The least is 0.
name: rastrigin
encoding: {type: real, length: 30, bounds: [-5.12, 5.12]}
let:
  z: x - 3 * cos(i)    # so that the optimum is not at the centre
fitness:
  - minimize: sum(z**2 + 10 * (1 - cos(2 * pi * z)))
search:
  stop: {target: 1e-6}
