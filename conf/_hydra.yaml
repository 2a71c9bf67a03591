# Shared by all commands: Hydra writes no file of its own, and logs nothing to standard output.
defaults:
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none
  - _self_

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${dir}/.sweep
    subdir: .
  sweeper:
    _target_: hydra_plugins.fewsim_sweeper.FewsimSweeper
  job:
    name: fewsim
    chdir: false
