"""What each distribution declares, and what each part imports."""
