# Balanced grades against friends, with no weights to guess. Then try:
#   genlore show RUN --solution 2
#   genlore report RUN --out front.html
name: trade-off
data:
  students:
    read: {friend: {as: people}}
    rows:
      - {id: ada, gpa: 3.9, friend: ben}
      - {id: ben, gpa: 3.8, friend: cleo}
      - {id: cleo, gpa: 3.6, friend: ada}
      - {id: dev, gpa: 3.3, friend: cleo}
      - {id: eli, gpa: 3.1, friend: dev}
      - {id: fay, gpa: 3.0, friend: gus}
      - {id: gus, gpa: 2.8, friend: eli}
      - {id: hana, gpa: 2.6, friend: fay}
      - {id: ivo, gpa: 2.4, friend: jo}
      - {id: jo, gpa: 2.3, friend: kim}
      - {id: kim, gpa: 2.1, friend: lou}
      - {id: lou, gpa: 1.8, friend: ivo}
encoding: {type: groups, size: 4}
fitness:
  - balance: gpa
  - each_gets: friend
search: {pareto: true}
