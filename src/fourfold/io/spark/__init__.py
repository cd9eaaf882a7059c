"""Tables that Spark reads, joins and filters."""
