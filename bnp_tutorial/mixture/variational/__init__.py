"""The variational Gaussian mixture: its factors, the pass over the data, the loop and the moves."""
