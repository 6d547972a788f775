# Kauffman's NK landscape: 40 bits, each of whose worth depends on 2 others.
name: nk
data:
  genes: ../data/genes.csv
encoding: {type: binary}
fitness:
  - maximize: landscape(genes)
