"""Timings beside peers, and trials over many seeds. Run them with `make bench`."""
