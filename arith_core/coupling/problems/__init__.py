"""The paper's three problems. Each has its scratchpad, its position IDs and its config."""
