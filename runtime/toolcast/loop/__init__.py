"""The tool loop: it asks a model, runs its calls and sends the results, until it answers."""
