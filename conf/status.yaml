# Show the counts, the estimated error and whether more labels still help.
#
# Example: fewsim status dir=outputs/mine format=json

defaults:
  - _hydra
  - _self_

dir: ???  # a campaign's or a run's folder
format: text  # or json
