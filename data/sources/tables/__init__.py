"""Label tables: from text or a DataFrame to cells, from cells to columns with roles, and from names to files."""
