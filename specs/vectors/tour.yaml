# The shortest round trip through 120 random cities.
name: tour
data:
  cities: ../data/cities.tsp
encoding: {type: permutation}
fitness:
  - minimize: tour(cities)
