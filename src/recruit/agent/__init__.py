"""`recruit agent`: runs a queue's jobs as commands on this server. It may import only the base install."""
