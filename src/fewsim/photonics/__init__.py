"""Two-dimensional photonic crystals: cells, TM bands and invariant features."""
