# Pack the most value within a weight limit. x is 1 for each row that is packed.
name: knapsack
data:
  goods: ../data/goods.csv
encoding: {type: binary}
fitness:
  - maximize: sum(value * x)
constraints:
  - require: sum(kilos * x) <= 400
