"""Learn structure-to-property models from as few simulations as possible."""
