# Jobs side by side on this machine. Each gets an equal share of the cores.
defaults:
  - joblib

n_jobs: -1  # jobs at once; -1 is one for each core
batch_size: "1"  # jobs are long, so a free worker takes the next one
