"""Past the paper: sums that start short and grow during training. No problem is longer than the test's."""
