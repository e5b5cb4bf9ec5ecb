"""What other libraries load by entry point."""
