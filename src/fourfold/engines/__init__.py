"""Where blocks of rows are kept, shuffled and sorted: in memory, on disk or on Spark."""
