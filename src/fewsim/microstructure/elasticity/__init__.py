"""Effective stiffness of periodic composites by matrix-free finite elements."""
