# What `correction: default` applies, in this order.
steps:
- kind: zero_flow
- kind: cross_validated
  step:
    kind: gamma
- kind: cross_validated
  step:
    kind: linear_scaling
    shrink: 4
