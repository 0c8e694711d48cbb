"""One file for each way of turning a file's bytes into pixels. `read.py` chooses among them."""
