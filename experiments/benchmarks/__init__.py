"""Each module measures one figure of docs/benchmarks.md, and records it under results/."""
