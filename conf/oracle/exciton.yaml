# jsc (A/m²) from exciton diffusion and contact areas: an empirical fit, not a device simulation.
_target_: fewsim.microstructure.solar.exciton.Exciton
diffusion_length: 5.0  # nm
generation: 1.0e+28  # excitons per m³ of donor and second
pixel_size: 1.0  # nm
