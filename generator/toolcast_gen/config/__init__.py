"""The settings of a toolset, from flags or from a configuration file."""
