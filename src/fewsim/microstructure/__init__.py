"""Microstructures: generators, features and property solvers."""
