# Every rule about what is bought together that is frequent and confident enough.
name: shop
data:
  baskets: {file: ../data/baskets.csv, format: baskets}
encoding: {type: rules, keep: all}
fitness:
  - maximize: lift
constraints:
  - require: support >= 0.03
  - require: confidence >= 0.7
