"""A merge that is too large for one invocation. It goes in rounds, whose tasks a Distributed Map runs side by side.

copy    Copy the large files into the bucket, if that is too much for one invocation.
survey  Learn each file's columns, and where a large one can be cut.
write   Write each part of a table: a Parquet file, and a piece of the CSV.
join    Copy the pieces into the table's one CSV.

Every object under `tables/` is a pending upload until the commit that follows the last round.
"""
