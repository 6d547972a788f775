# Han's k-ary genetic algorithm. To compare the default search: --set search.algorithm=memetic
name: k-ary
data:
  addresses: data/addresses.csv
encoding: {type: clusters, features: [east, north], count: 4, scale: none}
fitness:
  - minimize: separation_ratio
search:
  algorithm: k-ary
