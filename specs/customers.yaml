# Customer segments. The silhouette chooses how many. Then try:
#   genlore describe RUN
#   genlore assign RUN data/customers-new.csv
name: customers
data:
  customers: data/customers.csv
encoding:
  type: clusters
  features: [age, visits, basket]
  count: [2, 8]
