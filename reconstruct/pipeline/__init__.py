"""From a recipe to a release, in this order: `study`, `fit`, `simulate`, `assess`, `regional`, `publish`."""
