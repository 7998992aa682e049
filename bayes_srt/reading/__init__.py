"""Files, frames and arrays to validated responses."""
