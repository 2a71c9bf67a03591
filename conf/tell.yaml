# Record results in a campaign, all or none. A row without a value is a failure.
#
# Example: fewsim tell dir=outputs/mine results=results.csv

defaults:
  - _hydra
  - _self_

dir: ???  # a campaign's folder
results: null  # a CSV, TSV, xlsx or Parquet table of id and the targets
replace: false  # true lets a value replace another; the ledger keeps the old one
release: null  # or put ids back in the pool: pending, failed, ids (a,b) or a table of ids
