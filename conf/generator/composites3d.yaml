# Periodic composites in 3D.
defaults:
  - composites
  - _self_

shape: [51, 51, 51]
