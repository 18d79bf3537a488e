"""From a recipe to a release: the stages, their cache and the workers that run them."""
