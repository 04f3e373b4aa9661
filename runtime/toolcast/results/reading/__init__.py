"""The built-in tool `read_result`, with which a model reads what a digest left out."""
