"""One file for each command. The command line only parses for these, and prints what they return."""
