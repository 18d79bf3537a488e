"""Networks that have learnt from the world's rivers, and how each basin gets its own."""
