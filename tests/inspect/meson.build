suites += {}
