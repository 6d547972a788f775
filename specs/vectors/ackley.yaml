# Ackley's function: a funnel in a rippled plain. The least is 0.
name: ackley
encoding: {type: real, length: 30, bounds: [-32.768, 32.768]}
let:
  z: x - 10 * cos(i)    # so that the optimum is not at the centre
fitness:
  - minimize: 20 + exp(1) - 20 * exp(-0.2 * sqrt(mean(z**2))) - exp(mean(cos(2 * pi * z)))
search:
  stop: {target: 1e-6}
