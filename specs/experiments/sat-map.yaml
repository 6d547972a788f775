# Where does each of the textbook GA's selections do best? A map over size and difficulty.
name: sat-map
specs:
  - generate: {type: sat, variables: [40, 120], ratio: [2, 4.2]}
set: {search.algorithm: simple, search.stop.evaluations: 10000}
grid:
  search.selection: [tournament, roulette]
seeds: 15
