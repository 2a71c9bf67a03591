# An exact Matérn GP with a length scale per feature, a linear trend and learned noise.
_target_: fewsim.models.gp.surrogate.GaussianProcess
smoothness: 1.5  # the Matérn ν: 0.5, 1.5 or 2.5
per_feature: true  # a length scale for each feature
trend: true  # a linear and a constant term, and a learned variance
hyperpriors: true  # log-normal priors, in place of maximum likelihood
warp: true  # learn power transforms of the inputs and the target, where they keep one sign
noise: null  # the noise variance of the standardised target; null learns it
standardise_inputs: true  # false keeps the features' proportions
standardise_on_hidden_labels: false  # for the paper presets only
target_unit: null  # in place of standardising the target, only divide it by this
refit_growth: 0.1  # refit the hyperparameters at this growth of the labels; 0 every round
