# A table's own columns, or the structures themselves for a CNN.
_target_: fewsim.learning.features.Raw
keep: null  # the columns to keep; null keeps all
