# jsc and jsc_matched (A/m²) of a P3HT:PCBM cell, from the excitonic drift-diffusion equations.
_target_: fewsim.microstructure.solar.drift_diffusion.DriftDiffusion
pixel_size: 1.0  # nm
electron_mobility: 2.0e-7  # in the acceptor, m²/(V s)
hole_mobility: 1.5e-7  # in the donor, m²/(V s)
minority_mobility: 0.1  # factor on a carrier's mobility in the other phase
interface_mobility: 0.5  # factor on both mobilities in the interface band
interface_width: 1.0  # nm to each side of the interface, in which excitons dissociate
exciton_mobility: 3.9e-9  # m²/(V s); with the lifetime, a diffusion length of 10 nm
exciton_lifetime: 1.0e-6  # s
donor_permittivity: 3.0  # relative
acceptor_permittivity: 3.9
band_gap: 1.1  # eV, from the donor's HOMO to the acceptor's LUMO
temperature: 300.0  # K
density_of_states: 2.5e+25  # per m³, of both bands
pair_distance: 1.8  # nm between a bound electron and hole
generation: 1.0e+28  # excitons per m³ of donor and second
dark_margin: 0.05  # share of the thickness at each electrode without generation
inert_margin: 0.08  # the same, without dissociation and recombination
selective_contacts: true  # false: the anode absorbs electrons and the cathode holes
matched_minority_mobility: 1.0  # minority_mobility of the solve that gives jsc_matched
voltages: []  # V; [0.2,0.4] adds j_at_0.2V and j_at_0.4V, and any list adds voc and fill_factor
tolerance: 1.0e-3  # relative imbalance of charge at which a solve ends
max_iterations: 50  # a solve that needs more fails its id
