"""``reconstruct pretrain``: read the `corpus`, run the `training`, and judge it on the gauges `left_out`."""
