"""The loop: ask the model, run its calls, send the results, until it answers."""
