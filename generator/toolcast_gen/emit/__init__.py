"""From a build to the files of its package, as a map of name to text."""
