"""The build-time half of toolcast. Its public surface is the `toolcast` command."""
