# What does each kilo saved cost in value?
name: weights
specs:
  - name: load
    spec:
      data: {goods: ../data/goods.csv}
      encoding: {type: binary}
      fitness:
        - maximize: sum(value * x)
        - minimize: sum(kilos * x)
set: {search.stop.generations: 10}
grid:
  fitness.1.weight: [2, 2.5, 3, 4, 6]
seeds: 3
