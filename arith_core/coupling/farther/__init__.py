"""Past the paper: two options that carry its method to longer problems. Neither trains on a longer one."""
