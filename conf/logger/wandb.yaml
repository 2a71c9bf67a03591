# Weights & Biases. Offline, nothing leaves the machine until you run `wandb sync`.
_target_: fewsim.reporting.wandb_logger.WandbLogger
mode: offline  # or online, after `wandb login`
project: fewsim
entity: null  # a user or a team; null is your default
