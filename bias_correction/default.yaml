# What `correction: default` applies, in this order.
steps:
- kind: gamma
  strength: 0.3
- kind: linear_scaling
  shrink: 4
