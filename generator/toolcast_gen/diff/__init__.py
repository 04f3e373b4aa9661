"""What changed for the model between two generated packages, in the source's terms."""
