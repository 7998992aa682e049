"""The fast path: hand-derived kernels for log-concave likelihoods in one or two axes."""
