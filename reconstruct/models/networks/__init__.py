"""Neural networks that map sequences of inputs to sequences of flow, and the loop that trains them."""
