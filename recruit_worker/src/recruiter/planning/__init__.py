"""From the answers, what the date holds and the request to a graph of jobs. Only this package interprets stages."""
