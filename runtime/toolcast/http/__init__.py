"""Sends the request that a stub describes, and reads the reply.

`sender` takes a call through these stages:

- `auth` and `wire` write the request, with `styles` for its parameters.
- `exchange` decides on retries and redirects. `transfer` does the I/O.
- `replies` reads the reply. `paging` finds the next page, from what `cursors` reads in it.
"""
