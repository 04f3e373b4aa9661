"""Threads and asyncio, for code that serves both sync and async callers."""
