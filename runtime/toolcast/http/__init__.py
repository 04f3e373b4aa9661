"""Sends the request that a stub describes, and reads the reply.

A call goes through these stages:

- `auth` and `wire` write the request, with `styles` for its parameters.
- `sender` decides on retries and redirects, and `transfer` does the I/O on one of the `clients`.
- `replies` reads the reply. `paging` finds the next page, from what `cursors` reads in it.
"""
