# Each published method against the default, with the same time, on a new instance for each seed.
name: published
set: {search.stop.seconds: 0.2}
seeds: 12
specs:
  - name: groups
    generate: {type: students, count: 120}
    grid: {search.algorithm: [memetic, agrupos, dual-population]}
  - name: clusters
    generate: {type: points, count: 400, clusters: 8}
    spec:
      data: {points: }
      encoding: {type: clusters, count: 8}
      fitness: [minimize: separation_ratio]
    grid: {search.algorithm: [memetic, k-ary]}
  - name: rules
    generate: {type: rules, rows: 2000, columns: 20, rules: 5, conditions: 3}
    grid: {search.algorithm: [memetic, support-ga, dual-population]}
  - name: vectors
    generate: {type: nk, n: 200, k: 4}
    grid: {search.algorithm: [memetic, simple, dual-population]}
