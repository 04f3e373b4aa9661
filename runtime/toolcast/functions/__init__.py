"""Python functions as tools: what the generator and the runtime must read alike."""
