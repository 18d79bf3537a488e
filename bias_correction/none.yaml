# What `correction: none` applies, in this order.
steps: []
