"""`--budget`: fits a definition to a size without losing a call.

`ranking.py` orders a tool's fields by usefulness. `search.py` finds how many of them fit, and gives
each attempt a `Folding` that tells lowering which ones are real.
"""
