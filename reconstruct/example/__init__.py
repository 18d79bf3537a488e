"""An invented mountain region, with its weather and rivers. Nothing in it is a measurement."""
