"""Evidence that persons changed speed: on a list of items, or from some point on."""
