# De Jong's F2: a narrow, curved valley. The least is 0, where every value is 1.
name: rosenbrock
encoding: {type: real, length: 2, bounds: [-2.048, 2.048]}
fitness:
  - minimize: sum(100 * (x[1:] - x[:-1]**2)**2 + (1 - x[:-1])**2)
search:
  stop: {target: 1e-6}
