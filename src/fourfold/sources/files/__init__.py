"""Files and DuckDB relations: `connect`, then `open_table`, then `fetch` the table or let an engine query it."""
