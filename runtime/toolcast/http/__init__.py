"""Sends the request that a stub describes, and reads the reply.

`sender` takes a call through these stages:

- `auth` and `wire` write the request, with `styles` for parameters and `bodies` for the body.
- `exchange` decides what is sent next, with `retries` and `redirects`. `transfer` does the I/O.
- `replies` reads the reply, `paging` finds the next page, and `report` makes the result.
"""
