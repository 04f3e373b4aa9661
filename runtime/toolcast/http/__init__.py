"""Sends the request that a stub describes, and reads the reply.

`wire`, `styles` and `bodies` write the request. `exchange` and `redirects` decide what is sent
next, and `transfer` does the I/O. `replies` and `paging` read the reply, and `report` presents it.
`sender` joins them.
"""
