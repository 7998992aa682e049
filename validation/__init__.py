"""The studies that validate the package. They are not part of it."""
