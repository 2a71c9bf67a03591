"""Readers, writers, downloads and the cache."""
