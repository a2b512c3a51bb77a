"""Past the paper: its method, for a task of the user's own."""
