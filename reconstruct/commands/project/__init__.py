"""``reconstruct project``: the fitted models under climate scenarios."""
