"""What a call returns, to the application and to the model."""
