# @package _global_
# Only the CSV files that every run writes.
logger: null
