# How many of each to order, up to the stock, when each further one is worth less.
name: order
data:
  goods: ../data/goods.csv
encoding: {type: integer, bounds: [0, stock]}
fitness:
  - maximize: sum(value * sqrt(x))
constraints:
  - require: sum(kilos * x) <= 1500
