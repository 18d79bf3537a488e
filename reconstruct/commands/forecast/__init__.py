"""``reconstruct forecast``: training, testing and issuing short-range forecasts."""
