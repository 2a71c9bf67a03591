# Snapshots of a separating donor (0) and acceptor (1) blend, with ids like phi0.528_chi2.4_nn160_run3.
_target_: fewsim.microstructure.solar.cahn_hilliard.CahnHilliard
shape: [101, 401]  # two or three sides in pixels; the first runs from cathode to anode
blend_ratios: [0.5, 0.514, 0.528, 0.543, 0.558, 0.572, 0.586, 0.601, 0.615, 0.63]  # acceptor
chis: [2.4, 2.6, 2.8, 3.2, 3.4, 3.6, 3.8, 4.0]  # Flory-Huggins interaction, up to 6
first_snapshot: 60  # the least index NN; later for a blend that has not separated by then
last_snapshot: 1000  # every run ends here; the time is NN
snapshots_per_run: 22  # at most; fewer give more independent images, at a higher cost
shallow_chi: 3.0  # blends with a smaller chi separate slowly,
shallow_time: 10.0  # so their time is NN times this
kappa: 10.0  # gradient energy coefficient, in pixels squared
noise: 0.01  # amplitude of the uniform noise that a run starts from
tolerance: 5.0e-4  # of the adaptive steps
device: ${device}
