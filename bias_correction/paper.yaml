# What `correction: paper` applies, in this order.
steps:
- kind: gamma
  method: likelihood
- kind: linear_scaling
  smooth: false
  shrink: 0
