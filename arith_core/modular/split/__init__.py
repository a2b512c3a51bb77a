"""A true split of all problems into a training set and held-out ones, as experiments on grokking need."""
