"""The engines, which join, filter, hold and sort rows: in memory, on disk or on Spark. They know no formula."""
