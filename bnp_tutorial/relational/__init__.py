"""The infinite relational model: co-clustering the axes of an array of ones and zeros."""
