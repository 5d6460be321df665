"""Plan the work, convert it in parallel, and publish the result."""
