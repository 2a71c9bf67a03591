"""Organic solar cells: blend morphologies and the current that they give."""
