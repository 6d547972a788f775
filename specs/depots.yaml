# Six delivery areas of about the same load. Addresses in one building stay together.
name: depots
data:
  addresses: data/addresses.csv
encoding:
  type: clusters
  features: [east, north]
  scale: none # both are kilometres
  count: 6
  size: [36, 44]
fitness:
  - minimize: radius
constraints:
  - together: same(building)
