"""The general integral: any response distribution, in any number of traits."""
