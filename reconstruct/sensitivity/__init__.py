"""Parameter sensitivity and Bayesian uncertainty for any simulator."""
