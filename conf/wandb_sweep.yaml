# A Bayesian search over the network's training, run by W&B Sweeps:
#   wandb sweep conf/wandb_sweep.yaml
#   wandb agent ENTITY/fewsim/SWEEP_ID
# A parameter's name is a fewsim override. Each trial gets a new folder under outputs/.
project: fewsim
name: quickstart-training
program: fewsim
command:
  - ${env}
  - ${program}
  - run
  - experiment=quickstart
  - logger.mode=online
  - ${args_no_hyphens}
method: bayes
run_cap: 30
metric:
  name: mae
  goal: minimize
parameters:
  model.learning_rate:
    distribution: log_uniform_values
    min: 0.0005
    max: 0.02
  model.weight_decay:
    values: [0.0, 0.01, 0.1]
  model.steps:
    values: [300, 600, 1200]
