"""What every source is read into, and the findings that a build reports."""
