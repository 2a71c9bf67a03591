# The five descriptors that Liu et al. (2024) knew to govern the short-circuit current.
defaults:
  - descriptors
  - _self_

keep: [STAT_e, DISS_f10_D, CT_n_D_adj_An, CT_n_A_adj_Ca, DISS_wf10_D]
