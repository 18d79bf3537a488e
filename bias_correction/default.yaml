# What `correction: default` applies, in this order.
steps:
- kind: gamma
  strength: 0.5
- kind: linear_scaling
