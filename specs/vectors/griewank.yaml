# Griewank's function: a bowl with ripples that tie the positions together. The least is 0.
name: griewank
encoding: {type: real, length: 30, bounds: [-600, 600]}
let:
  z: x - 200 * cos(i)    # so that the optimum is not at the centre
fitness:
  - minimize: 1 + sum(z**2) / 4000 - prod(cos(z / sqrt(i)))
search:
  stop: {target: 1e-6}
