"""Definitions derived by hand as a `Form`, whose integral is several times as quick."""
