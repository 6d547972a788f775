# Amorim's AGrupos, with its own fitness function. Remove `search` to see what the default algorithm finds.
name: agrupos
data:
  students: data/bloggers.csv
  visits: data/blog-visits.csv
encoding: {type: groups, size: 5}
let:
  strength: (pairs(visits) + sum(motivation)) / 2
  keen: count(motivation > 0) > size / 2
fitness:
  - maximize: total(strength) / (spread(strength) / 2 + 1) * total(keen) / 5
search: {algorithm: agrupos}
