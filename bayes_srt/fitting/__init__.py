"""From a model to a result: sampling, and maximum likelihood."""
