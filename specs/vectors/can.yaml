# A constrained function: the can that holds a litre with the least metal. It is 553.58 cm2.
name: can
encoding: {type: real, bounds: [[1, 20], [1, 40]]}
let:
  radius: x[0]
  height: x[1]
fitness:
  - minimize: 2 * pi * radius * (radius + height)
constraints:
  - require: pi * radius**2 * height >= 1000
