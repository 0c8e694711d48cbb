"""The fitted model, and what is done with one: predict, explain, save and load."""
