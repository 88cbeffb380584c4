"""Random histories of dates, played on the real definition in memory and judged by a model of what each should hold."""
