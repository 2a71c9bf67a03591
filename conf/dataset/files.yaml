# @package _global_
# Your own data: dataset.structures or dataset.table, with dataset.labels or an oracle.
