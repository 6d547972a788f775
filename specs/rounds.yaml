# Tables of four for six courses of a dinner, with new company at every one.
name: dinner
data:
  guests: data/applicants.csv
encoding: {type: groups, size: 4, rounds: 6}
fitness:
  - diverse: subject
constraints:
  - no_repeats: rounds
