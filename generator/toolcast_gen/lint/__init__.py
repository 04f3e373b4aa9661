"""The checks of `toolcast lint`."""
