# Who fails the course? Then try the next term: --data students=specs/data/term-spring.csv
name: at-risk
data:
  students: data/term-autumn.csv
let:
  fails: grade < 50
encoding: {type: rules, then: fails, keep: 10}
