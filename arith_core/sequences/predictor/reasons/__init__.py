"""From a guess to a formula in print, and a checker that knows only that print. It imports no guesser."""
