"""The Jinja templates of a generated package. They only print what `toolcast_gen.emit` prepares."""
