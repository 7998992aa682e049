"""The command ``bayes-srt``."""
