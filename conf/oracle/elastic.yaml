# Effective stiffness of a periodic 2D (plane strain) or 3D composite. c11 is along array axis 0.
_target_: fewsim.microstructure.elasticity.oracle.Elastic
youngs_moduli: [120.0, 2.4]  # GPa, of phase 0, 1, ...; give pores 1e-6 of the solid's modulus
poisson_ratios: 0.3  # one for all phases, or a list with one for each
convention: ${oc.select:paper_convention,physical}  # or pymks, which scales the 2D shear modulus by 2/3 as the published labels do
order: 2  # quadratic elements; 1 (linear) is quicker and too stiff
tensor: false  # true returns the whole stiffness tensor: c11, c12, ..., c66
tolerance: 1.0e-5  # bound on the relative error against the exact solve on this mesh
max_iterations: 5000  # a load case that needs more fails
