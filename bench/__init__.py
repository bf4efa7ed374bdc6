"""`./dev bench`: measures Kiln beside its peers. docs/performance.md describes the rows."""
