"""Every matplotlib figure of the package. `style` makes, styles and saves them all."""
