# Amorim's study of AGrupos: does its mutation help?
name: mutation-study
specs:
  - generate: {type: students, count: 300, instance: 1}
    spec:
      name: blogs
      data: {students: , visits: }
      encoding: {type: groups, size: 5}
      let:
        f: 0.5 * pairs(visits) + 0.5 * sum(motivation)
        motivated: count(motivation > 0) > size / 2
      fitness:
        - maximize: total(f) / (0.5 * spread(f) + 1) * total(motivated) / 5
      search: {algorithm: agrupos}
grid:
  search.mutation: [0, 0.0001, 0.001, 0.01, 0.1, 0.6]
seeds: 10
