"""What needs several basins at once: filling each from its neighbours, and the balance of nested basins.

`filling` is the whole. It takes out the forcing's `drift`, then updates a simulation by `regression` on
neighbours that share years with the gauge or by `kriging` from the others, and last closes the `gaps`.
"""
