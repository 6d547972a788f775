# De Jong's F4: a bowl seen through gaussian noise. Without the noise, the least is 0.
name: noisy-quartic
encoding: {type: real, length: 30, bounds: [-1.28, 1.28]}
fitness:
  - minimize: sum(i * x**4) + noise()
search:
  stop: {evaluations: 100000}
